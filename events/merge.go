package events

import (
	"maps"
	"reflect"
)

// Over returns s with its zero fields filled from base, and its maps merged
// over those of base. The result may share maps and slices with both.
func (s *JobSpec) Over(base *JobSpec) JobSpec {
	merged := *s
	into, from := reflect.ValueOf(&merged).Elem(), reflect.ValueOf(base).Elem()
	for i := range into.NumField() {
		if field := from.Field(i); !field.IsZero() && into.Field(i).IsZero() {
			into.Field(i).Set(field)
		}
	}
	merged.Environment = overlay(s.Environment, base.Environment)
	merged.Attributes = overlay(s.Attributes, base.Attributes)
	merged.ConcurrencyLimits = overlay(s.ConcurrencyLimits, base.ConcurrencyLimits)
	merged.TransferOutputRemaps = overlay(s.TransferOutputRemaps, base.TransferOutputRemaps)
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
