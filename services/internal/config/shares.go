package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

// swap may be named in a slot type, and is not divided.
var swap = events.Resource{Name: "swap", Bytes: 1 << 10}

// findResource takes any abbreviation of a standard resource, as HTCondor does.
func findResource(name string, rows []events.Resource) (events.Resource, bool) {
	if at := slices.IndexFunc(rows, func(r events.Resource) bool { return string(r.Name) == name }); at >= 0 {
		return rows[at], true
	}
	standard := events.StandardResources()
	synonyms := map[events.ResourceName]string{events.ResourceMemory: "ram", swap.Name: "virtualmemory"}
	for _, r := range append(standard[:], swap) {
		if name != "" && (strings.HasPrefix(string(r.Name), name) || strings.HasPrefix(synonyms[r.Name], name)) {
			return r, true
		}
	}
	return events.Resource{}, false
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

// shares are a slot's. Rest is for the resources that it does not name.
type shares struct {
	named map[events.ResourceName]share
	rest  share
}

func (s shares) of(name events.ResourceName) share {
	if own, ok := s.named[name]; ok {
		return own
	}
	return s.rest
}

// of is 0 for an auto share, which is known only once all others are.
func (s share) of(total int64) int64 {
	if s.kind == fractionShare {
		const roundingError = 1e-9 // 29% of 100 is 29, not 28.
		return int64(s.value*float64(total) + roundingError)
	}
	return int64(s.value)
}

var (
	spacedOperator = lazy.Regexp(`[ \t]*([=/])[ \t]*|[ \t]+(%)`)
	absoluteAmount = lazy.Regexp(`^([0-9.]+)\s*(?:([kmgt])(?:i?b)?)?$`)
)

// parseShares reads a slot type such as "cpus=2, memory=1/4, 10%". A share without a name is for all the rest.
// The shares of resources for which uncounted holds are passed over.
func parseShares(text string, rows []events.Resource, uncounted func(name string) bool) (shares, error) {
	text = spacedOperator().ReplaceAllString(strings.ToLower(text), "$1$2")
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' })
	if len(items) == 1 && (strings.Count(text, "=") != 1 || !absoluteAmount().MatchString(text[strings.Index(text, "=")+1:])) {
		items = strings.Fields(items[0])
	}
	all := shares{named: map[events.ResourceName]share{}}
	for _, item := range items {
		item = strings.TrimSpace(item)
		if name, _, _ := strings.Cut(item, "="); item == "" || uncounted(name) {
			continue
		}
		if err := all.parseItem(item, rows); err != nil {
			return shares{}, fmt.Errorf("%q: %w", macro.Excerpt(item), err)
		}
	}
	return all, nil
}

func (s *shares) parseItem(item string, rows []events.Resource) (err error) {
	name, amount, hasName := strings.Cut(item, "=")
	if !hasName {
		if s.rest, err = parseShare(item, events.ResourceCPUs.Row()); err != nil || s.rest.kind == absoluteShare && s.rest.value > 0 {
			return errors.New("expected RESOURCE=AMOUNT, a fraction such as 1/4, a percentage or auto")
		}
		return nil
	}
	r, known := findResource(name, rows)
	if !known {
		return errors.New("unknown resource; use cpus, memory, disk, gpus, swap or one that MACHINE_RESOURCE_<name> defines")
	}
	if strings.Contains(amount, ":") {
		return fmt.Errorf("a slot cannot choose its %s; slots take them in the order of MACHINE_RESOURCE_%s", r.Noun, r.Attribute)
	}
	s.named[r.Name], err = parseShare(amount, r)
	return err
}

func parseShare(text string, r events.Resource) (share, error) {
	switch text {
	case "auto", "automatic":
		return share{}, nil
	case "min", "minimal":
		return share{kind: absoluteShare}, nil
	}
	if match := absoluteAmount().FindStringSubmatch(text); match != nil {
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

func parseAbsolute(number, unit string, r events.Resource) (share, error) {
	value, err := strconv.ParseFloat(number, 64)
	if unit != "" {
		if r.Bytes == 0 {
			return share{}, fmt.Errorf("%s have no unit", r.Noun)
		}
		value *= math.Pow(1024, float64(1+strings.Index("kmgt", unit))) / float64(r.Bytes)
	}
	if err != nil || value > 1<<50 {
		return share{}, errors.New("not a usable number")
	}
	return share{absoluteShare, value}, nil
}
