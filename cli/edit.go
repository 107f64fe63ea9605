package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func newEditCommand() *cobra.Command {
	return poolCommand(&cobra.Command{
		Use:   "edit ID… name=value…",
		Short: "Change jobs in the queue",
		Long: "Change jobs in the queue. Names and values are written as in a submit file, or as\n" +
			"in the JSON job spec. A running job keeps what it has until its next attempt.",
		Example: `  roost edit 12.0 request_memory=4G priority=10
  roost edit 12 request_memory_mb=4096 '+Project="moon"'`,
		Args: takes(2, unlimited),
	}, runEdit)
}

func runEdit(ctx context.Context, s *session, args []string) error {
	ids := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "=") })
	if ids < 1 {
		return errors.New("give ids and then name=value, as in: roost edit 12.0 request_memory=4G")
	}
	targets, err := parseTargets(args[:ids])
	if err != nil {
		return err
	}
	edit, err := parseEdit(args[ids:])
	if err != nil {
		return err
	}
	return changeEach(s, targets, "edited", func(target events.Target) (api.Changed, error) {
		return s.client.Edit(ctx, target, edit)
	})
}

func parseEdit(settings []string) (edit api.JobEdit, err error) {
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return edit, fmt.Errorf("%q is not name=value", setting)
		}
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if setAttribute(&edit, name, value) || setByJSONName(&edit, strings.ToLower(name), value) {
			continue
		}
		if slices.Contains([]string{"_mb", "_kb", "_s"}, name[max(strings.LastIndex(name, "_"), 0):]) {
			return edit, fmt.Errorf("%s: a name with its unit in it must be one of the job spec's, with a plain number", setting)
		}
		if err := setBySubmitName(&edit, name, value); err != nil {
			return edit, err
		}
	}
	// As in a submit file, these two start at the directory where they were typed.
	for _, path := range []*string{edit.Executable, edit.InitialDir} {
		if path != nil && *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return edit, err
}

// setAttribute takes +Name and MY.Name. An empty value deletes the attribute.
func setAttribute(edit *api.JobEdit, name, value string) bool {
	attribute, ok := strings.CutPrefix(name, "+")
	if !ok && strings.HasPrefix(strings.ToLower(name), "my.") {
		attribute, ok = name[len("my."):], true
	}
	if ok && edit.Attributes == nil {
		edit.Attributes = map[string]events.Expression{}
	}
	if ok {
		edit.Attributes[attribute] = events.Expression(value)
	}
	return ok
}

// setByJSONName takes text as it stands, and any other value as JSON.
func setByJSONName(edit *api.JobEdit, name, value string) bool {
	for field, into := range reflect.ValueOf(edit).Elem().Fields() {
		if jsonName(field) != name {
			continue
		}
		if field.Type.Kind() == reflect.Pointer && field.Type.Elem().Kind() == reflect.String {
			into.Set(reflect.New(field.Type.Elem()))
			into.Elem().SetString(value)
			return true
		}
		return json.Unmarshal([]byte(value), into.Addr().Interface()) == nil && !into.IsNil()
	}
	return false
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// setBySubmitName edits the fields that the command would set in a submit file.
func setBySubmitName(edit *api.JobEdit, name, value string) error {
	spec, err := readSettings(name + "=" + value)
	if err != nil {
		return err
	}
	fields, err := fieldsSetIn(spec)
	if err == nil && len(fields) == 0 {
		// The value is the default, so another shows which field the command is for.
		if probe, refused := readSettings(name + "=" + sampleValue(name)); refused == nil {
			fields, err = fieldsSetIn(probe)
		}
	}
	if err != nil {
		return err
	}
	for _, field := range fields {
		from, into := reflect.ValueOf(&spec).Elem().FieldByName(field), reflect.ValueOf(edit).Elem().FieldByName(field)
		switch {
		case field == "Attributes":
			for attribute, expr := range spec.Attributes {
				setAttribute(edit, "+"+attribute, string(expr))
			}
		case into.IsValid():
			into.Set(notNull(from).Addr())
		default:
			fields = nil
		}
	}
	if len(fields) == 0 {
		return fmt.Errorf("%s cannot be edited; an attribute of your own is written +Name=value", name)
	}
	return nil
}

// sampleValue is a value of a command that is not its default.
func sampleValue(name string) string {
	if strings.Contains(strings.ToLower(name), "limits") {
		return "name"
	}
	return "1"
}

// fieldsSetIn names the fields in which a spec differs from one that sets nothing.
func fieldsSetIn(spec api.JobSpec) ([]string, error) {
	blank, err := readSettings()
	var names []string
	for field, value := range reflect.ValueOf(spec).Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(blank).FieldByIndex(field.Index).Interface()) {
			names = append(names, field.Name)
		}
	}
	return names, err
}

// notNull makes an absent list or map an empty one, because null in an edit changes nothing.
func notNull(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Slice && value.IsNil() {
		value.Set(reflect.MakeSlice(value.Type(), 0, 0))
	} else if value.Kind() == reflect.Map && value.IsNil() {
		value.Set(reflect.MakeMap(value.Type()))
	}
	return value
}
