package submitfile

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

// Edit adds to an edit what a line "name = value" would set in a submit file.
// The name is a command or a +Attribute. What would get a warning there is refused.
func Edit(edit *events.JobEdit, name, value string, opts Options) error {
	if strings.ContainsAny(name+value, "\r\n") {
		return fmt.Errorf("%q is not one name=value", name+"="+value)
	}
	if reference := unknownInEdit(value); reference != "" {
		return fmt.Errorf("%s: an edit has none of the submit file's variables, so %s has no value; "+
			"it may use $(Cluster), $(Process) and $(Node), or write $(DOLLAR) for a plain $", name, reference)
	}
	spelled := strings.ToLower(name)
	if attribute, ok := strings.CutPrefix(spelled, "+"); ok {
		spelled = strings.ToLower(attributePrefix) + attribute
	}
	var field *events.Field
	if b := allSpellings()[spelled].binding; b != nil {
		field = b.field
	}
	spec, err := readAlone(field, name+" = "+value, opts)
	if err != nil {
		return err
	}
	fields := []*events.Field{field}
	if field == nil {
		blank, _ := readAlone(nil, "", opts)
		fields = events.FieldsThat(func(f *events.Field) bool {
			return !reflect.DeepEqual(f.In(&spec).Interface(), f.In(&blank).Interface())
		})
	} else if other := field.Alternative(); other != nil && other.SetIn(&spec) {
		fields[0] = other
	}
	if resource, ok := strings.CutPrefix(spelled, requestPrefix); ok && field == nil && len(fields) == 0 {
		spec.Resources = map[events.ResourceName]int64{events.ResourceName(resource): 0}
		fields = append(fields, events.FieldNamed("resources"))
	}
	if len(spec.RetryRequestMemory) > 0 && field != events.FieldNamed("retry_request_memory_mb") {
		fields = append(fields, events.FieldNamed("retry_request_memory_mb"))
	}
	if spec.SubmitMacros && field != nil {
		fields = append(fields, events.FieldNamed("submit_macros"))
	}
	return take(edit, name, fields, &spec)
}

var macroReference = lazy.Regexp(`\$?\$\(([\w.]+)\)`)

// unknownInEdit returns the first $(name) that only the job's own submit file could give a value, or "".
func unknownInEdit(value string) string {
	builtIn := newVariables(new(macro.Table))
	for _, match := range macroReference().FindAllStringSubmatch(value, -1) {
		if !strings.HasPrefix(match[0], slotMacro) && !builtIn.knownWithoutFile(match[1]) {
			return match[0]
		}
	}
	return ""
}

func take(edit *events.JobEdit, name string, fields []*events.Field, spec *events.JobSpec) error {
	if len(fields) == 0 {
		return fmt.Errorf("%s cannot be edited; an attribute of your own is written +Name=value", name)
	}
	for _, f := range fields {
		if f.Edit == events.NoEdit {
			return fmt.Errorf("%s cannot be edited; submit the job again", name)
		}
		edit.Take(f, spec)
	}
	return nil
}

// readAlone returns the job of a file that has one line, and what that line needs.
func readAlone(field *events.Field, line string, opts Options) (events.JobSpec, error) {
	text := "executable = /placeholder\nskip_filechecks = true\n"
	if field == events.FieldNamed("machine_count") {
		text += "universe = parallel\n"
	}
	opts.Append = []string{line}
	parsed, err := Parse("the edit", strings.NewReader(text+"queue\n"), opts)
	if fault, ok := errors.AsType[*Error](err); ok {
		return events.JobSpec{}, fault.Err
	} else if err != nil {
		return events.JobSpec{}, err
	}
	if doubt, ok := parsed.Doubt(); ok {
		return events.JobSpec{}, errors.New(doubt.Text)
	}
	return parsed.Cluster.Jobs[0].Over(&parsed.Cluster.Common), nil
}
