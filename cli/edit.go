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
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
)

type editCommand struct{ jobFilter }

func newEditCommand() *cobra.Command {
	c := new(editCommand)
	cmd := poolCommand(&cobra.Command{
		Use:   "edit ID… name=value…",
		Short: "Change jobs in the queue",
		Long: "Change jobs in the queue. Names and values are written as in a submit file, or as\n" +
			"in the JSON job spec. A running job gets a new time limit or policy at once. What\n" +
			"waits for its next attempt draws a warning.\n" + idsHelp,
		Example: `  roost edit 12.0 request_memory=4G priority=10
  roost edit 12 --state held request_memory=8G
  roost edit 12 request_memory_mb=4096 '+Project="moon"'`,
		Args: takes(1, unlimited),
	}, c.run)
	c.addConditions(cmd, queuedStates)
	cmd.Flags().StringVarP((*string)(&c.Owner), "owner", "u", "", "pick among the jobs of this `USER`, in place of your own")
	return cmd
}

func (c *editCommand) run(ctx context.Context, s *session, args []string) error {
	ids, settings := splitEdit(args)
	if len(settings) == 0 || len(ids) == 0 && !c.hasConditions() {
		return errors.New("give ids and then name=value, as in: roost edit 12.0 request_memory=4G")
	} else if c.Owner != "" && !c.hasConditions() {
		return errors.New("--owner says whose jobs --state or --constraint picks from")
	}
	edit, err := parseEdit(settings)
	if err != nil {
		return err
	}
	targets, err := c.selected(ctx, s, ids, inQueue()...)
	if err != nil {
		return err
	}
	return changeEach(s, targets, c.hasConditions(), "edited", func(target events.Target) (api.Changed, error) {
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
		if setOwnAttribute(&edit, name, value) || setByJSONName(&edit, strings.ToLower(name), value) {
			continue
		}
		if slices.Contains([]string{"_mb", "_kb", "_s"}, name[max(strings.LastIndex(name, "_"), 0):]) {
			return edit, fmt.Errorf("%s: a name with its unit in it must be one of the job spec's, with a plain number", setting)
		}
		if err := submitfile.Edit(&edit, name, value, submitfile.Options{}); err != nil {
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

// setOwnAttribute takes +Name and MY.Name. An empty value deletes the attribute.
func setOwnAttribute(edit *api.JobEdit, name, value string) bool {
	attribute, ok := strings.CutPrefix(name, "+")
	if !ok && strings.HasPrefix(strings.ToLower(name), "my.") {
		attribute, ok = name[len("my."):], true
	}
	if !ok || submitfile.IsCommandAttribute(attribute) {
		return false
	}
	edit.Take(events.FieldNamed("attributes"), &api.JobSpec{Attributes: map[string]events.Expression{attribute: events.Expression(value)}})
	return true
}

// setByJSONName takes text as it stands, and any other value as JSON.
func setByJSONName(edit *api.JobEdit, name, value string) bool {
	f := events.FieldNamed(name)
	if f == nil || f.Edit == events.NoEdit || f.Kind == events.KindChoice {
		return false
	}
	var spec api.JobSpec
	if into := f.In(&spec); into.Kind() == reflect.String {
		if f.Macros && strings.Contains(value, "$(") {
			return false // The pool knows one spelling of each macro, and the submit language all.
		}
		into.SetString(value)
	} else if value == "null" || json.Unmarshal([]byte(value), into.Addr().Interface()) != nil {
		return false
	}
	edit.Take(f, &spec)
	return true
}
