// Package fieldad shows the fields of a job's spec as attributes of its ClassAd.
package fieldad

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Attribute returns one of a field's attributes, with no macro expanded: a value or an
// expression, and undefined where the job does not have it.
func Attribute(f *events.Field, name string, spec *events.JobSpec) (classad.Value, events.Expression) {
	// These do not show their field's value as it is.
	switch {
	case name == "JobUniverse":
		return classad.Int(int64(universeNumber(spec.Universe))), ""
	case name == "EraseOutputAndErrorOnRestart" && spec.AppendOutput:
		return classad.Bool(false), ""
	case name == "TransferExecutable":
		return classad.Bool(!spec.ExecutableOnHost), ""
	case name == "InteractiveJob" && spec.Interactive != "":
		return classad.Bool(true), ""
	case name == "JobNotification" && spec.Notification != "":
		return classad.Int(int64(spec.Notification.Number())), ""
	}
	return plain(f, spec)
}

func plain(f *events.Field, spec *events.JobSpec) (classad.Value, events.Expression) {
	if other := f.Alternative(); other != nil && other.SetIn(spec) {
		if other.Kind == events.KindExpression {
			return classad.Undefined(), events.Expression(other.In(spec).String())
		}
		if !f.SetIn(spec) {
			return classad.String(""), ""
		}
	}
	field := f.In(spec)
	if !f.SetIn(spec) && f.Unset != "0" {
		return classad.Undefined(), f.Unset
	}
	switch f.Kind {
	case events.KindBool:
		return classad.Bool(field.Bool()), ""
	case events.KindInteger, events.KindSignal:
		return classad.Int(field.Int()), ""
	case events.KindSeconds:
		return classad.Int(int64(field.Float())), ""
	case events.KindTime:
		at, _ := reflect.TypeAssert[time.Time](field)
		return classad.Int(at.Unix()), ""
	case events.KindExpression:
		return classad.Undefined(), events.Expression(field.String())
	case events.KindEnvironment:
		return classad.Undefined(), ""
	default:
		return classad.String(fieldText(f.Kind, field)), ""
	}
}

// fieldText writes a field as its submit command takes it.
func fieldText(kind events.Kind, field reflect.Value) string {
	var parts []string
	switch kind {
	case events.KindChoice:
		return strings.ToUpper(field.String())
	case events.KindArguments:
		arguments, _ := reflect.TypeAssert[[]string](field)
		return joinArguments(arguments)
	case events.KindFiles:
		parts, _ = reflect.TypeAssert[[]string](field)
	case events.KindRemaps:
		remaps, _ := reflect.TypeAssert[map[string]string](field)
		escape := strings.NewReplacer("=", `\=`, ";", `\;`).Replace
		for _, from := range slices.Sorted(maps.Keys(remaps)) {
			parts = append(parts, escape(from)+"="+escape(remaps[from]))
		}
		return strings.Join(parts, ";")
	case events.KindLimits:
		limits, _ := reflect.TypeAssert[map[events.LimitName]events.Amount](field)
		for _, name := range slices.Sorted(maps.Keys(limits)) {
			parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s:%v", name, limits[name]), ":1"))
		}
	default:
		return field.String()
	}
	return strings.Join(parts, ",")
}

func universeNumber(universe events.Universe) int {
	switch universe {
	case events.Parallel:
		return 11
	case events.Local:
		return 12
	case events.Vanilla:
	}
	return 5
}

// joinArguments writes arguments as HTCondor's Arguments attribute has them.
func joinArguments(arguments []string) string {
	quoted := slices.Clone(arguments)
	for i, argument := range quoted {
		if argument == "" || strings.ContainsAny(argument, " \t\n'") {
			quoted[i] = "'" + strings.ReplaceAll(argument, "'", "''") + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Environment writes variables as HTCondor's Environment attribute has them. No ad of the pool has that.
func Environment(variables map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		pairs = append(pairs, name+"="+joinArguments([]string{variables[name]}))
	}
	return strings.Join(pairs, " ")
}
