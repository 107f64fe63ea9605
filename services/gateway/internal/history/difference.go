package history

import (
	"reflect"
	"slices"

	"github.com/roost-sched/roost/events"
)

// difference is a spec as what it changes of a base. It goes by reflection so
// that a new field needs no line here.
type difference struct {
	// Own has the fields that differ, and of a map only the entries that do.
	Own events.JobSpec `json:"own,omitzero"`
	// Lacks names what the base has and the spec has not: a field, or with a key an entry of it.
	Lacks []lack `json:"lacks,omitempty"`
	// Repeats counts the like parts of a gang that follow this one.
	Repeats int `json:"repeats,omitempty"`
}

type lack struct {
	Field string  `json:"field"`
	Key   *string `json:"key,omitempty"`
}

// differences takes time by what differs, since like specs share their strings, slices and maps.
func differences(base *events.JobSpec, parts []*events.JobSpec) []difference {
	var all []difference
	for i, part := range parts {
		if i > 0 && part == parts[i-1] {
			all[len(all)-1].Repeats++
			continue
		}
		all = append(all, difference{})
		if part != base {
			all[len(all)-1].find(reflect.ValueOf(base).Elem(), reflect.ValueOf(part).Elem())
		}
	}
	return all
}

func (d *difference) find(base, spec reflect.Value) {
	own := reflect.ValueOf(&d.Own).Elem()
	for i := range spec.NumField() {
		was, is := base.Field(i), spec.Field(i)
		switch {
		case equal(was, is):
		case is.IsZero() || (is.Kind() == reflect.Map || is.Kind() == reflect.Slice) && is.Len() == 0:
			d.Lacks = append(d.Lacks, lack{Field: spec.Type().Field(i).Name})
		case is.Kind() == reflect.Map:
			own.Field(i).Set(d.findEntries(spec.Type().Field(i).Name, was, is))
		default:
			own.Field(i).Set(is)
		}
	}
}

func equal(a, b reflect.Value) bool {
	if a.Type().Comparable() {
		return a.Equal(b)
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

// findEntries returns those of a map that the base has not.
func (d *difference) findEntries(field string, was, is reflect.Value) reflect.Value {
	own := reflect.MakeMap(is.Type())
	for key, value := range is.Seq2() {
		if before := was.MapIndex(key); !before.IsValid() || !equal(before, value) {
			own.SetMapIndex(key, value)
		}
	}
	if shared := is.Len() - own.Len(); was.Len() > 2*shared {
		// Naming all that it lacks would take more room than the map.
		d.Lacks = append(d.Lacks, lack{Field: field})
		return is
	}
	for key := range was.Seq() {
		if !is.MapIndex(key).IsValid() {
			d.Lacks = append(d.Lacks, lack{field, new(key.String())})
		}
	}
	return own
}

// partsOf undoes [differences]. The parts share with the base all that they can.
func partsOf(base *events.JobSpec, all []difference) (parts []*events.JobSpec) {
	for i := range all {
		parts = append(parts, slices.Repeat([]*events.JobSpec{all[i].apply(base)}, 1+all[i].Repeats)...)
	}
	return parts
}

func (d *difference) apply(base *events.JobSpec) *events.JobSpec {
	own := reflect.ValueOf(&d.Own).Elem()
	if len(d.Lacks) == 0 && own.IsZero() {
		return base
	}
	whole := new(*base)
	spec := reflect.ValueOf(whole).Elem()
	copied := map[string]bool{}
	for _, l := range d.Lacks {
		field := spec.FieldByName(l.Field)
		if l.Key == nil {
			field.SetZero()
			continue
		}
		if !copied[l.Field] {
			copied[l.Field] = true
			field.Set(merged(field))
		}
		field.SetMapIndex(reflect.ValueOf(*l.Key).Convert(field.Type().Key()), reflect.Value{})
	}
	for i := range own.NumField() {
		switch value := own.Field(i); {
		case value.IsZero():
		case value.Kind() == reflect.Map:
			spec.Field(i).Set(merged(spec.Field(i), value))
		default:
			spec.Field(i).Set(value)
		}
	}
	return whole
}

func merged(maps ...reflect.Value) reflect.Value {
	all := reflect.MakeMapWithSize(maps[0].Type(), maps[0].Len())
	for _, m := range maps {
		for key, value := range m.Seq2() {
			all.SetMapIndex(key, value)
		}
	}
	return all
}
