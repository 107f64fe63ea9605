package projection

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

// specAttributes derives attributes from the table of job fields.
func specAttributes() (attributes []attribute) {
	// These do not show their field's value as it is.
	own := map[string]attribute{
		"JobUniverse":    integer("JobUniverse", func(ad *JobAd) int { return universeNumber(ad.spec.Universe) }),
		"InteractiveJob": value("InteractiveJob", func(ad *JobAd) classad.Value { return when(ad.spec.Interactive != "", classad.Bool(true)) }),
		"JobNotification": value("JobNotification", func(ad *JobAd) classad.Value {
			return when(ad.spec.Notification != "", classad.Int(int64(ad.spec.Notification.Number())))
		}),
		"TransferExecutable": value("TransferExecutable", func(ad *JobAd) classad.Value { return classad.Bool(!ad.spec.ExecutableOnHost) }),
	}
	for f := range events.Fields() {
		for name := range strings.FieldsSeq(f.Attributes) {
			if a, ok := own[name]; ok {
				attributes = append(attributes, a)
			} else {
				attributes = append(attributes, attribute{name, func(ad *JobAd) (classad.Value, events.Expression) { return ad.field(f) }})
			}
		}
	}
	return attributes
}

func (ad *JobAd) field(f *events.Field) (classad.Value, events.Expression) {
	if other := f.Alternative(); other != nil && other.SetIn(ad.spec) {
		if other.Kind == events.KindExpression {
			return classad.Undefined(), events.Expression(other.In(ad.spec).String())
		}
		if !f.SetIn(ad.spec) {
			return classad.String(""), ""
		}
	}
	field := f.In(ad.spec)
	if !f.SetIn(ad.spec) && f.Unset != "0" {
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
		if f.Macros {
			return ad.expanded(fieldText(f.Kind, field))
		}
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
		for _, use := range limitUses(limits) {
			parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s:%v", use.Name, use.Amount.Amount()), ":1"))
		}
	default:
		return field.String()
	}
	return strings.Join(parts, ",")
}

// requestPrefix starts the attribute that has a job's request for a resource.
const requestPrefix = "request"

// customRequest gives attributes such as RequestFpga.
func (ad *JobAd) customRequest(name classad.Name) (classad.Value, bool) {
	resource, isRequest := strings.CutPrefix(string(name), requestPrefix)
	if !isRequest {
		return classad.Value{}, false
	}
	amount, ok := ad.spec.Resources[events.ResourceName(resource)]
	return classad.Int(amount), ok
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
