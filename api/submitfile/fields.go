package submitfile

import (
	"math"
	"reflect"
	"strings"

	"github.com/roost-sched/roost/events"
)

// commandOf returns the command of a row in the table of job fields.
func commandOf(field string) command {
	f := events.FieldNamed(field)
	c := command{field: f, late: f.Macros, text: f.Kind.Textual() || f.Kind == events.KindChoice || f.Kind == events.KindSignal}
	c.name, c.aliases, _ = strings.Cut(f.Commands, " ")
	c.attribute, _, _ = strings.Cut(f.Attributes, " ")
	return c
}

// plainRule makes the rule for a command that sets its field by itself.
func plainRule(f *events.Field) rule {
	switch f.Kind {
	case events.KindBool:
		return parsedWith(f, parseBool)
	case events.KindInteger:
		return parsedWith(f, func(text string) (int, error) {
			if f.Most == 0 {
				return parseWhole(text, math.MinInt32)
			}
			return parseWhole(text, int(f.Least))
		})
	case events.KindSignal:
		return parsedWith(f, parseSignal)
	case events.KindSeconds:
		return parsedWith(f, parseSeconds)
	case events.KindLabel, events.KindUser:
		return parsedWith(f, parseName)
	case events.KindChoice:
		return parsedWith(f, func(text string) (string, error) { return parseChoice(text, f.Choices) })
	case events.KindExpression:
		return parsedWith(f, parseExpression)
	case events.KindArguments:
		return parsedWith(f, splitArguments)
	case events.KindFiles:
		return parsedWith(f, parseFiles)
	case events.KindTargets:
		return parsedWith(f, parseTargets)
	case events.KindRemaps:
		return parsedWith(f, parseRemaps)
	case events.KindLimits:
		return parsedWith(f, parseLimits)
	default:
		return parsedWith(f, parseText[string])
	}
}

func parsedWith[T any](f *events.Field, parse func(string) (T, error)) rule {
	c := commandOf(f.Name)
	parsed := new(T)
	value := reflect.ValueOf(parsed).Elem()
	return group(func(j *job) (err error) {
		*parsed, err = optional(j, c.name, parse)
		if into := f.In(&j.spec); into.Type() == value.Type() {
			into.Set(value)
		} else {
			into.Set(value.Convert(into.Type()))
		}
		return err
	}, c)
}
