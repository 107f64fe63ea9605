package events

import (
	"iter"
	"maps"
	"reflect"
)

// Fields yields the rows of the fields that the edit changes.
func (e *JobEdit) Fields() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, f := range fields {
			if f.Edit == NoEdit {
				continue
			}
			change := f.InEdit(e)
			if !change.IsNil() && (change.Kind() != reflect.Map || change.Len() > 0) && !yield(f) {
				return
			}
		}
	}
}

// Take makes the edit give a field the value that it has in a spec.
func (e *JobEdit) Take(f *Field, from *JobSpec) {
	into, value := f.InEdit(e), f.In(from)
	if into.Kind() == reflect.Map {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		for key, element := range value.Seq2() {
			into.SetMapIndex(key, element)
		}
		return
	}
	into.Set(reflect.New(value.Type()))
	// An absent list or map becomes an empty one, because null in an edit changes nothing.
	switch {
	case value.Kind() == reflect.Slice && value.IsNil():
		value = reflect.MakeSlice(value.Type(), 0, 0)
	case value.Kind() == reflect.Map && value.IsNil():
		value = reflect.MakeMap(value.Type())
	}
	into.Elem().Set(value)
}

// Edited returns a copy of the spec with the edit made. A field that is edited
// is no longer passed over: a request that is set to a number stops being an
// expression.
func (s *JobSpec) Edited(edit *JobEdit) *JobSpec {
	edited := *s
	for f := range edit.Fields() {
		if change := f.InEdit(edit); change.Kind() == reflect.Pointer {
			f.In(&edited).Set(change.Elem())
		}
		// A request's number stays for when its expression is withdrawn.
		if f.alternative != nil && (f.InPlaceOf == "" || f.Kind != KindExpression && f.SetIn(&edited)) {
			f.alternative.In(&edited).SetZero()
		}
	}
	if len(edit.Attributes) > 0 {
		edited.Attributes = withoutZeros(overlayAttributes(edit.Attributes, s.Attributes))
	}
	if len(edit.Resources) > 0 {
		edited.Resources = withoutZeros(overlay(edit.Resources, s.Resources))
	}
	return &edited
}

func withoutZeros[K, V comparable](m map[K]V) map[K]V {
	var zero V
	m = maps.Clone(m)
	maps.DeleteFunc(m, func(_ K, value V) bool { return value == zero })
	return m
}

// NewJobEdited makes the event of an edit, with any environment moved into its secret.
func NewJobEdited(jobs JobRange, edit JobEdit, salt string) *JobEdited {
	e := &JobEdited{JobRange: jobs, Edit: edit}
	if edit.Environment != nil {
		e.Edit.Environment, e.Secret = nil, &Secret{Salt: salt, Common: *edit.Environment}
		e.SecretDigest = e.Secret.Digest()
	}
	return e
}

// Whole returns the edit with its environment, if the secret is at hand.
func (e *JobEdited) Whole() *JobEdit {
	if e.Secret == nil {
		return &e.Edit
	}
	edit := e.Edit
	edit.Environment = &e.Secret.Common
	return &edit
}
