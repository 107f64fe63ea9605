package submitfile

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// commandOf returns the command of a row in the table of job fields.
func commandOf(field string) command {
	f := events.FieldNamed(field)
	c := command{field: f, late: f.Macros, text: f.Kind.Textual() || f.Kind == events.KindChoice || f.Kind == events.KindSignal}
	c.name, c.aliases, _ = strings.Cut(f.Commands, " ")
	c.attribute, c.furtherAttributes, _ = strings.Cut(f.Attributes, " ")
	return c
}

// plainRule makes the rule for a command that sets its field by itself.
func plainRule(f *events.Field) rule {
	c, read := commandOf(f.Name), readerOf(f)
	return group(func(j *job) error { return j.fault(c.name, read(j.value(c.name), &j.spec)) }, c)
}

// SetAttribute gives the field behind an attribute a value, as +name = value does.
// The attribute must be one that [CanSet].
func SetAttribute(spec *events.JobSpec, name string, value classad.Value) error {
	f := events.FieldOfAttribute(name)
	text, isText := value.Text()
	switch dot := strings.LastIndexByte(text, '.'); {
	case !isText && f.Kind.Textual():
		return fmt.Errorf("it takes a string, and is given %s", macro.Excerpt(value.String()))
	case !isText:
		text = value.String()
	case f.Kind == events.KindArguments && text != "":
		text = quoteDoubled(text)
	case strings.EqualFold(name, "AccountingGroup") && dot > 0:
		text = text[:dot] // The rest is the user.
	}
	return readerOf(f)(text, spec)
}

// CanSet reports whether a field can be set by itself from its attribute's value.
func CanSet(f *events.Field) bool {
	return f.Commands != "" && !slices.Contains([]string{"environment", "universe", "executable_on_host", "append_output"}, f.Name)
}

// fieldReader sets a field from its command's text. Empty text gives the zero value.
type fieldReader func(text string, into *events.JobSpec) error

func readerOf(f *events.Field) fieldReader {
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
	case events.KindTime:
		return parsedWith(f, parseTime)
	case events.KindLabel, events.KindUser:
		return parsedWith(f, parseName)
	case events.KindChoice:
		if f.Name == "notification" {
			return parsedWith(f, parseNotification)
		}
		return parsedWith(f, func(text string) (string, error) { return parseChoice(text, f.Choices) })
	case events.KindExpression:
		return parsedWith(f, parseExpression)
	case events.KindArguments:
		return parsedWith(f, splitArguments)
	case events.KindFiles:
		if f.Name == "transfer_input_files" {
			return parsedWith(f, parseInputs)
		}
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

func parsedWith[T any](f *events.Field, parse func(string) (T, error)) fieldReader {
	parsed := new(T)
	value := reflect.ValueOf(parsed).Elem()
	return func(text string, spec *events.JobSpec) (err error) {
		into := f.In(spec)
		if text == "" {
			into.SetZero()
			return nil
		}
		if *parsed, err = parse(text); into.Type() == value.Type() {
			into.Set(value)
		} else {
			into.Set(value.Convert(into.Type()))
		}
		return err
	}
}
