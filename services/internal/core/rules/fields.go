package rules

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

var (
	expressionFields = events.FieldsThat(func(f *events.Field) bool { return f.Kind == events.KindExpression })
	labelFields      = events.FieldsThat(func(f *events.Field) bool { return f.Kind == events.KindLabel })
)

// spec checks each field that is set, on its own.
func (v *validator) spec(s *events.JobSpec) error {
	for f := range events.Fields() {
		if !f.SetIn(s) {
			continue
		}
		if err := v.field(f, f.In(s)); err != nil {
			return err
		}
	}
	return v.zone(s.CronTimeZone)
}

func (v *validator) field(f *events.Field, value reflect.Value) error {
	switch f.Kind {
	case events.KindInteger, events.KindSignal:
		return checkInteger(f, value.Int())
	case events.KindSeconds:
		return within(f.Name, value.Float(), float64(f.Least), float64(f.Most))
	case events.KindTime:
		return checkTime(f, *pointer[time.Time](value))
	case events.KindText:
		return checkText(f, value.String())
	case events.KindLabel:
		return checkLength(f.Name, value.String(), int(f.Most))
	case events.KindUser:
		return CheckUser(f.Name, events.UserName(value.String()))
	case events.KindChoice:
		return checkChoice(f, value.String())
	case events.KindExpression:
		return v.expression(f.Name, events.Expression(value.String()))
	case events.KindArguments, events.KindFiles:
		return checkText(f, *pointer[[]string](value)...)
	case events.KindSizes:
		sizes := *pointer[[]events.Megabytes](value)
		return cmp.Or(checkInteger(f, int64(slices.Min(sizes))), checkInteger(f, int64(slices.Max(sizes))))
	case events.KindEnvironment:
		return checkEnvironment(*pointer[map[string]string](value))
	case events.KindAttributes:
		return v.jobAttributes(*pointer[map[string]events.Expression](value))
	case events.KindLimits:
		return checkLimits(*pointer[map[events.LimitName]events.Amount](value))
	case events.KindResources:
		return checkResources(*pointer[map[events.ResourceName]int64](value))
	case events.KindTargets:
		if slices.ContainsFunc(*pointer[[]events.Target](value), func(t events.Target) bool { return t.More > 0 }) {
			return invalid(f.Name, "has a range; name each of its jobs")
		}
	case events.KindBool, events.KindRemaps:
	}
	return nil
}

func pointer[T any](field reflect.Value) *T { return field.Addr().Interface().(*T) }

func checkInteger(f *events.Field, n int64) error {
	if f.Most == 0 {
		return nil
	}
	return within(f.Name, n, f.Least, f.Most)
}

func checkTime(f *events.Field, at time.Time) error {
	if !at.IsZero() && (at.Unix() < f.Least || at.Unix() > f.Most) {
		return invalid(f.Name, "must be in the years %d to %d", time.Unix(f.Least, 0).UTC().Year(), time.Unix(f.Most, 0).UTC().Year()-1)
	}
	return nil
}

func checkText(f *events.Field, texts ...string) error {
	if slices.ContainsFunc(texts, hasNUL) {
		return invalid(f.Name, "has a NUL character")
	}
	return nil
}

func checkChoice(f *events.Field, text string) error {
	for choice := range strings.FieldsSeq(f.Choices) {
		if choice == text {
			return nil
		}
	}
	choices := strings.Fields(f.Choices)
	last := len(choices) - 1
	return invalid(f.Name, "is %q; use %s or %s", text, strings.Join(choices[:last], ", "), choices[last])
}

func checkResources(amounts map[events.ResourceName]int64) error {
	for _, name := range sortedKeys(amounts) {
		field := "resources." + string(name)
		switch {
		case lower(name).Standard():
			return invalid(field, "this resource is requested with request_%s", lower(name).Row().Key)
		case !classad.ValidName(string(name)) || len(name) > maxName:
			return invalid(field, "a resource's name is up to %d letters, digits and underscores, and starts with no digit", maxName)
		}
		if err := within(field, amounts[name], 0, events.MaxAmount); err != nil {
			return err
		}
	}
	return nil
}

// foldSpec puts in lower case the names whose case does not count.
func foldSpec(s *events.JobSpec) {
	s.ConcurrencyLimits, s.Resources = foldNames(s.ConcurrencyLimits), foldNames(s.Resources)
}

// checkEdit checks each field that an edit sets, and puts the edit in the form that is stored.
func checkEdit(edit *events.JobEdit) error {
	changed := slices.Collect(edit.Fields())
	if len(changed) == 0 {
		return refuse(Invalid, "the edit changes no field")
	}
	alone := new(events.JobSpec).Edited(edit)
	alone.Resources = edit.Resources
	if err := new(validator).spec(alone); err != nil {
		return err
	}
	foldSpec(alone)
	alone.Attributes = maps.Clone(edit.Attributes)
	var stored events.JobEdit
	for _, f := range changed {
		// In a spec 0 stands for the default, and in an edit for itself.
		if f.Kind == events.KindInteger {
			if err := checkInteger(f, f.In(alone).Int()); err != nil {
				return err
			}
		}
		stored.Take(f, alone)
	}
	*edit = stored
	return nil
}
