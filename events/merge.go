package events

import (
	"maps"
	"reflect"
	"strings"
)

// Over returns s with its zero fields filled from base, and its maps merged
// over those of base. An empty list is zero, as it is once stored, and names of
// attributes ignore case. The result may share maps and slices with both.
func (s *JobSpec) Over(base *JobSpec) JobSpec {
	merged := *s
	into, from := reflect.ValueOf(&merged).Elem(), reflect.ValueOf(base).Elem()
	for i := range into.NumField() {
		if field := from.Field(i); !unset(field) && unset(into.Field(i)) {
			into.Field(i).Set(field)
		}
	}
	merged.Environment = overlay(s.Environment, base.Environment)
	merged.Attributes = overlayAttributes(s.Attributes, base.Attributes)
	merged.ConcurrencyLimits = overlay(s.ConcurrencyLimits, base.ConcurrencyLimits)
	merged.Resources = overlay(s.Resources, base.Resources)
	merged.TransferOutputRemaps = overlay(s.TransferOutputRemaps, base.TransferOutputRemaps)
	return merged
}

func unset(field reflect.Value) bool {
	return field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0
}

func overlayAttributes(top, base map[string]Expression) map[string]Expression {
	merged := overlay(top, base)
	if len(top) == 0 || len(base) == 0 {
		return merged
	}
	hidden := make(map[string]bool, len(top))
	for name := range top {
		hidden[strings.ToLower(name)] = true
	}
	maps.DeleteFunc(merged, func(name string, _ Expression) bool {
		_, own := top[name]
		return !own && hidden[strings.ToLower(name)]
	})
	return merged
}

func overlay[K comparable, V any](top, base map[K]V) map[K]V {
	if len(top) == 0 {
		return base
	}
	if len(base) == 0 {
		return top
	}
	merged := maps.Clone(base)
	maps.Copy(merged, top)
	return merged
}

// Unshare moves a field from Common into the entries, whose jobs stay as they are.
func (c *ClusterSpec) Unshare(f *Field) {
	if !f.SetIn(&c.Common) {
		return
	}
	var shared JobSpec
	f.In(&shared).Set(f.In(&c.Common))
	f.In(&c.Common).SetZero()
	for i := range c.Jobs {
		c.Jobs[i] = c.Jobs[i].Over(&shared)
	}
}

// SettleAlternatives lets an entry's field win over the common one that says the
// same in another way, as a request's number and its expression do. [JobSpec.Over]
// cannot: it also gives the jobs of the events that are already stored.
func (c *ClusterSpec) SettleAlternatives() {
	for _, f := range fields {
		other := f.alternative
		overrules := func(entry *JobSpec) bool { return other.SetIn(entry) && !f.SetIn(entry) }
		// An entry's expression wins as it is.
		if other == nil || other.Kind == KindExpression || !f.SetIn(&c.Common) {
			continue
		}
		var overruling []*JobSpec
		for i := range c.Jobs {
			if overrules(&c.Jobs[i]) {
				overruling = append(overruling, &c.Jobs[i])
			}
		}
		if len(overruling) > 0 {
			c.Unshare(f)
		}
		for _, entry := range overruling {
			f.In(entry).SetZero()
		}
	}
}
