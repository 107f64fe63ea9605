package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// resource is something that slots have a share of.
type resource int

const (
	cpuResource resource = iota
	memoryResource
	diskResource
	gpuResource
	// swapResource may be named, and is not divided.
	swapResource
	resourceCount
)

func (r resource) String() string {
	return [...]string{"CPUs", "MiB of memory", "KiB of disk", "GPUs", "KiB of swap"}[r]
}

// least is what a slot has at least, since it could run nothing with less.
func (r resource) least() int64 {
	if r == cpuResource || r == memoryResource {
		return 1
	}
	return 0
}

// findResource takes any abbreviation, as HTCondor does.
func findResource(name string) (resource, bool) {
	for r, names := range [...]string{"cpus", "memory ram", "disk", "gpus", "swap virtualmemory"} {
		for full := range strings.FieldsSeq(names) {
			if name != "" && strings.HasPrefix(full, name) {
				return resource(r), true
			}
		}
	}
	return 0, false
}

type shareKind int

const (
	autoShare shareKind = iota
	fractionShare
	absoluteShare
)

// share is how much of a resource one slot gets. The zero value is auto.
type share struct {
	kind  shareKind
	value float64
}

type shares [resourceCount]share

// of is 0 for an auto share, which is known only once all others are.
func (s share) of(total int64) int64 {
	if s.kind == fractionShare {
		const roundingError = 1e-9 // 29% of 100 is 29, not 28.
		return int64(s.value*float64(total) + roundingError)
	}
	return int64(s.value)
}

var (
	spacedOperator = regexp.MustCompile(`[ \t]*([=/])[ \t]*|[ \t]+(%)`)
	absoluteAmount = regexp.MustCompile(`^([0-9.]+)\s*(?:([kmgt])(?:i?b)?)?$`)
)

// parseShares reads a slot type such as "cpus=2, memory=1/4, 10%". A share without a name is for all the rest.
// The shares of resources for which isCustom holds are passed over.
func parseShares(text string, isCustom func(name string) bool) (shares, error) {
	text = spacedOperator.ReplaceAllString(strings.ToLower(text), "$1$2")
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' })
	if len(items) == 1 && (strings.Count(text, "=") != 1 || !absoluteAmount.MatchString(text[strings.Index(text, "=")+1:])) {
		items = strings.Fields(items[0])
	}
	var rest share
	named := map[resource]share{}
	for _, item := range items {
		item = strings.TrimSpace(item)
		if name, _, _ := strings.Cut(item, "="); item == "" || isCustom(name) {
			continue
		}
		if err := parseItem(item, named, &rest); err != nil {
			return shares{}, fmt.Errorf("%q: %w", macro.Excerpt(item), err)
		}
	}
	var all shares
	for r := range resourceCount {
		var ok bool
		if all[r], ok = named[r]; !ok {
			all[r] = rest
		}
	}
	return all, nil
}

func parseItem(item string, named map[resource]share, rest *share) (err error) {
	name, amount, hasName := strings.Cut(item, "=")
	if !hasName {
		if *rest, err = parseShare(item, cpuResource); err != nil || rest.kind == absoluteShare && rest.value > 0 {
			return errors.New("expected RESOURCE=AMOUNT, a fraction such as 1/4, a percentage or auto")
		}
		return nil
	}
	r, known := findResource(name)
	if !known {
		return errors.New("unknown resource; use cpus, memory, disk, gpus or swap")
	}
	if strings.Contains(amount, ":") {
		return errors.New("a slot cannot choose its GPUs; slots take them in the order of MACHINE_RESOURCE_GPUs")
	}
	named[r], err = parseShare(amount, r)
	return err
}

func parseShare(text string, r resource) (share, error) {
	switch text {
	case "auto", "automatic":
		return share{}, nil
	case "min", "minimal":
		return share{kind: absoluteShare}, nil
	}
	if match := absoluteAmount.FindStringSubmatch(text); match != nil {
		return parseAbsolute(match[1], match[2], r)
	}
	numerator, denominator, _ := strings.Cut(strings.Replace(text, "%", "/100", 1), "/")
	top, topErr := strconv.ParseFloat(numerator, 64)
	bottom, bottomErr := strconv.ParseFloat(denominator, 64)
	if topErr != nil || bottomErr != nil {
		return share{}, errors.New("expected a number, a fraction such as 1/4, a percentage or auto; put arithmetic in $INT()")
	}
	if fraction := top / bottom; fraction >= 0 && fraction <= 1 {
		return share{fractionShare, fraction}, nil
	}
	return share{}, errors.New("a fraction must be from 0 to 1, and a percentage from 0 to 100; put arithmetic in $INT()")
}

func parseAbsolute(number, unit string, r resource) (share, error) {
	value, err := strconv.ParseFloat(number, 64)
	if unit != "" {
		if r == cpuResource || r == gpuResource {
			return share{}, fmt.Errorf("%s have no unit", r)
		}
		value *= math.Pow(1024, float64(strings.Index("kmgt", unit)))
		if r == memoryResource {
			value /= 1024
		}
	}
	if err != nil || value > 1<<50 {
		return share{}, errors.New("not a usable number")
	}
	return share{absoluteShare, value}, nil
}
