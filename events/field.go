package events

import (
	"iter"
	"reflect"
	"slices"
	"strings"
)

// Field is a row of the table of job fields. A field's checks, submit command,
// attribute, macros and edits are derived from it. Its lists of names have
// blanks between them.
type Field struct {
	// Name is its name in the JSON of [JobSpec] and [JobEdit].
	Name string
	Kind Kind
	// Commands are its submit command and that one's other names.
	Commands string
	// Attributes show it in the job's ad, and +Attribute sets it.
	Attributes string
	// Unset is the attribute's value while the field is zero. The default is undefined.
	Unset Expression
	// Least and Most bound a number that is given, and Most a label's length.
	// Without Most there are no bounds.
	Least, Most int64
	// Choices are the values of a [KindChoice].
	Choices string
	// Macros says that $(Cluster), $(Process), $(Node) and $$(Name) expand in it.
	Macros bool
	// Edit says when an edit applies. [JobEdit] has the fields that can be edited.
	Edit EditTime
	// InPlaceOf names a field that is passed over while this one is set.
	InPlaceOf string

	inSpec, inEdit int
	alternative    *Field
}

// Kind is what a field holds.
type Kind int

// The kinds, by the Go type that they have.
const (
	KindBool        Kind = iota + 1 // bool
	KindInteger                     // int, or a type of int64
	KindSignal                      // int
	KindSeconds                     // Seconds
	KindTime                        // time.Time, which is Unix seconds in ads, submit files and bounds
	KindText                        // a string, such as a path
	KindLabel                       // a string for people, in which $(Cluster) expands as in expressions
	KindUser                        // UserName
	KindChoice                      // a type of string
	KindExpression                  // Expression
	KindArguments                   // []string
	KindFiles                       // []string
	KindSizes                       // []Megabytes
	KindTargets                     // []Target
	KindEnvironment                 // map[string]string, which no ad shows
	KindRemaps                      // map[string]string
	KindAttributes                  // map[string]Expression
	KindLimits                      // map[LimitName]Amount
	KindResources                   // map[ResourceName]int64
)

// Textual reports whether the attribute of such a field is a string.
func (k Kind) Textual() bool {
	switch k {
	case KindText, KindLabel, KindUser, KindArguments, KindFiles, KindEnvironment, KindRemaps, KindLimits:
		return true
	default:
		return false
	}
}

// EditTime says when an edit of a field reaches a job that is running.
type EditTime int

// The times.
const (
	// NoEdit is for a field that cannot be edited.
	NoEdit EditTime = iota
	AtOnce
	NextAttempt
)

// located finds each row's field in the structs. A test holds the three together.
func located(rows []Field) []*Field {
	inSpec, inEdit := jsonNames(reflect.TypeFor[JobSpec]()), jsonNames(reflect.TypeFor[JobEdit]())
	table := make([]*Field, len(rows))
	for i := range rows {
		f := &rows[i]
		table[i], f.inSpec, f.inEdit = f, slices.Index(inSpec, f.Name), slices.Index(inEdit, f.Name)
		if f.InPlaceOf != "" {
			other := &rows[slices.IndexFunc(rows, func(row Field) bool { return row.Name == f.InPlaceOf })]
			f.alternative, other.alternative = other, f
		}
	}
	return table
}

// jsonNames returns those of a struct's fields, in order.
func jsonNames(t reflect.Type) []string {
	names := make([]string, t.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(t.Field(i).Tag.Get("json"), ",")
	}
	return names
}

// Fields yields the rows of the table, which must not be changed.
func Fields() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, f := range fields {
			if !yield(f) {
				return
			}
		}
	}
}

// FieldsThat returns the rows that pass a test.
func FieldsThat(test func(*Field) bool) (rows []*Field) {
	for _, f := range fields {
		if test(f) {
			rows = append(rows, f)
		}
	}
	return rows
}

// FieldNamed returns the row with a JSON name, or nil.
func FieldNamed(name string) *Field {
	for _, f := range fields {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// FieldOfAttribute returns the row behind a job's attribute, or nil.
func FieldOfAttribute(name string) *Field {
	for _, f := range fields {
		for attribute := range strings.FieldsSeq(f.Attributes) {
			if strings.EqualFold(attribute, name) {
				return f
			}
		}
	}
	return nil
}

// Alternative returns the field that says the same thing in another way, or nil.
func (f *Field) Alternative() *Field { return f.alternative }

// In returns the field of a spec, which can be set.
func (f *Field) In(s *JobSpec) reflect.Value { return reflect.ValueOf(s).Elem().Field(f.inSpec) }

// SetIn reports whether a spec gives the field. An empty list is not given, as
// it is not once stored.
func (f *Field) SetIn(s *JobSpec) bool { return !unset(f.In(s)) }

// InEdit returns the field of an edit: nil, or else a pointer to the new value
// or a map to merge. The field must be one that can be edited.
func (f *Field) InEdit(e *JobEdit) reflect.Value { return reflect.ValueOf(e).Elem().Field(f.inEdit) }
