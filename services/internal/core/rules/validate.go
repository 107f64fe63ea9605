package rules

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/unhonoured"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Limits on input, besides those in package api.
const (
	maxNodes      = events.MaxNodes
	maxResources  = 64
	maxName       = 128
	maxReason     = 4096
	maxAttributes = 1000
	maxParents    = 100_000
	minAmount     = 1e-6
	maxAmount     = 1e9
)

// Counted repeats take milliseconds to compile, which no command's start should pay.
var (
	hostPattern  = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)
	limitPattern = lazy.Regexp(`^[a-z0-9_][a-z0-9_.-]{0,127}$`)
)

// validator checks specs, and parses each distinct expression once.
type validator struct {
	// macros says that $(Cluster) will be expanded in expressions.
	macros bool
	parsed map[events.Expression]bool
	// knownZone is the last time zone that was found.
	knownZone string
}

// checkWhole checks what holds between the fields of a resolved spec.
func checkWhole(s *events.JobSpec) error {
	switch {
	case strings.TrimSpace(s.Executable) == "" && s.ContainerImage == "":
		return invalid("executable", "is required")
	case len(s.Attributes) > maxAttributes:
		return invalid("attributes", "has %d entries, past the limit of %d", len(s.Attributes), maxAttributes)
	case len(s.ConcurrencyLimits) > maxAttributes:
		return invalid("concurrency_limits", "has %d entries, past the limit of %d", len(s.ConcurrencyLimits), maxAttributes)
	case len(s.Resources) > maxResources:
		return invalid("resources", "has %d entries, past the limit of %d", len(s.Resources), maxResources)
	case s.MachineCount > 1 && s.Universe != events.Parallel:
		return invalid("machine_count", "is %d, which needs the parallel universe", s.MachineCount)
	}
	return cmp.Or(checkChoices(s), checkTransfer(s), checkURLs(s), checkCheckpoints(s), checkCron(s), checkContainer(s))
}

func hasNUL(text string) bool { return strings.IndexByte(text, 0) >= 0 }

func checkLength(field, text string, limit int) error {
	if len(text) > limit {
		return invalid(field, "is longer than the limit of %d bytes", limit)
	}
	if !utf8.ValidString(text) {
		return invalid(field, "is not UTF-8")
	}
	return nil
}

// CheckUser refuses, as the given field, a name that no user can have.
func CheckUser(field string, name events.UserName) error {
	odd := func(r rune) bool {
		return r == ':' || r == '/' || r == utf8.RuneError || unicode.IsSpace(r) || !unicode.IsPrint(r)
	}
	if name == "" || len(name) > maxName || strings.ContainsFunc(string(name), odd) {
		return invalid(field, "must be a name of 1 to %d bytes, without spaces, colons or slashes", maxName)
	}
	return nil
}

func within[T ~int | ~int64 | ~float64](field string, n, least, most T) error {
	switch {
	case n < least:
		return invalid(field, "is %v, and must be at least %v", n, least)
	case n > most || math.IsNaN(float64(n)):
		return invalid(field, "is %v, past the limit of %v", n, most)
	}
	return nil
}

func checkEnvironment(environment map[string]string) error {
	for _, name := range sortedKeys(environment) {
		if name == "" || strings.ContainsAny(name, "=\x00") || hasNUL(environment[name]) {
			return invalid("environment", "%q is not a variable's name, or its value has a NUL character", name)
		}
	}
	return nil
}

func sortedKeys[K ~string, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

func checkLimits(limits map[events.LimitName]events.Amount) error {
	for _, name := range sortedKeys(limits) {
		field := "concurrency_limits." + string(name)
		if err := cmp.Or(checkLimitName(field, foldLimit(name)), within(field, limits[name], minAmount, maxAmount)); err != nil {
			return err
		}
	}
	return nil
}

func checkLimitName(field string, name events.LimitName) error {
	if !limitPattern().MatchString(string(name)) {
		return invalid(field, "a limit's name is up to %d letters, digits, dots, dashes and underscores", maxName)
	}
	return nil
}

func foldLimit(name events.LimitName) events.LimitName { return lower(name) }

func lower[T ~string](name T) T { return T(strings.ToLower(string(name))) }

// foldNames puts names in lower case, and adds up those that then are the same.
func foldNames[K ~string, V ~int64 | ~float64](amounts map[K]V) map[K]V {
	if len(amounts) == 0 {
		return amounts
	}
	folded := make(map[K]V, len(amounts))
	for _, name := range sortedKeys(amounts) {
		folded[lower(name)] += amounts[name]
	}
	return folded
}

func (v *validator) expression(field string, text events.Expression) error {
	if v.parsed[text] {
		return nil
	}
	source := string(text)
	if v.macros {
		source = strings.ReplaceAll(source, clusterMacro, "1")
	}
	if _, err := classad.Parse(source); err != nil {
		return invalid(field, "%v", err)
	}
	if v.parsed == nil {
		v.parsed = map[events.Expression]bool{}
	}
	v.parsed[text] = true
	return nil
}

func (v *validator) jobAttributes(attributes map[string]events.Expression) error {
	for _, name := range sortedKeys(attributes) {
		if projection.IsStandardAttribute(name) {
			return invalid("attributes."+name, "the pool sets this attribute, from the job's own fields or its state")
		}
		if err := submitfile.CheckOwnAttribute(name); err != nil {
			return invalid("attributes."+name, "%v", err)
		}
		if c, asks := unhonoured.Attribute(name, string(attributes[name])); asks && c.Refused {
			return invalid("attributes."+name, "%s", c.Objection())
		}
	}
	return v.attributes(attributes)
}

func (v *validator) attributes(attributes map[string]events.Expression) error {
	if len(attributes) > maxAttributes {
		return invalid("attributes", "has %d entries, past the limit of %d", len(attributes), maxAttributes)
	}
	seen := map[classad.Name]string{}
	for _, name := range sortedKeys(attributes) {
		field := "attributes." + name
		if !classad.ValidName(name) || len(name) > maxName {
			return invalid(field, "an attribute's name is up to %d letters, digits and underscores, and starts with no digit", maxName)
		}
		if other, twice := seen[classad.Fold(name)]; twice {
			return invalid(field, "is also given as %s, and names ignore case", other)
		}
		seen[classad.Fold(name)] = name
		if err := v.expression(field, attributes[name]); err != nil {
			return err
		}
	}
	return nil
}
