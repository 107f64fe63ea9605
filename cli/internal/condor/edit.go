package condor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// edit is condor_qedit.
type edit struct {
	*call
	selection
	change api.JobEdit
	names  []string
}

func declareEdit(c *call, flags *flagSet) action {
	e := &edit{call: c}
	flags.isWord = isNumber
	e.declare(flags, "c|onstraint")
	flags.on("o|wner", "USER", "this user's jobs", func(operands []string) error { return e.add(operands[0]) })
	flags.on("j|obids", "ID,ID", "these jobs", func(operands []string) error {
		return e.add(strings.Fields(strings.ReplaceAll(operands[0], ",", " "))...)
	})
	flags.on("e|dits", "FILE", "set the attributes that this file has, as -long prints them", func(operands []string) error { return e.readFile(operands[0]) })
	return e.run
}

func (e *edit) run(ctx context.Context, words []string) error {
	if err := e.read(words); err != nil {
		return err
	}
	if err := e.connect(); err != nil {
		return err
	}
	count, err := e.apply(ctx)
	if err != nil {
		return err
	}
	if count == 0 {
		return fmt.Errorf("no job in the queue matches %s", e.expression())
	}
	for _, name := range e.names {
		e.sayf("Set attribute %q for %d matching jobs.", name, count)
	}
	return nil
}

// read takes the jobs, unless flags named them, and then the attributes.
func (e *edit) read(words []string) error {
	for len(words) > 0 && (isID(words[0]) || !e.namesSome() && len(e.constraints) == 0) {
		if err := e.add(words[0]); err != nil {
			return err
		}
		words = words[1:]
	}
	if len(words)+len(e.names) == 0 || !e.namesSome() && len(e.constraints) == 0 {
		return errors.New("give the jobs, then an attribute and its value, as in: condor_qedit 12.0 RequestMemory 4096")
	}
	for len(words) > 0 {
		name, value, joined := strings.Cut(words[0], "=")
		if words = words[1:]; !joined && len(words) == 0 {
			return fmt.Errorf("%s needs a value", name)
		} else if !joined {
			value, words = words[0], words[1:]
		}
		name = strings.TrimSpace(name)
		if err := setAttribute(&e.change, name, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		e.names = append(e.names, name)
	}
	return nil
}

func (e *edit) readFile(path string) error {
	all, err := readAds(path, e.now)
	for _, a := range all {
		for _, attribute := range a.sorted(nil) {
			if err := setAttribute(&e.change, attribute.name, strings.ReplaceAll(string(attribute.text), `\\`, `\`)); err != nil {
				return fmt.Errorf("%s: %s: %w", path, attribute.name, err)
			}
			e.names = append(e.names, attribute.name)
		}
	}
	return err
}

func (e *edit) apply(ctx context.Context) (count int, err error) {
	targets := e.targets
	if len(e.owners) > 0 || len(e.constraints) > 0 {
		if _, err = e.confine(ctx, &e.selection); err == nil {
			targets, err = e.resolve(ctx, &e.selection)
		}
	}
	if err == nil {
		count, err = e.editEach(ctx, targets, e.change)
	}
	if leave := e.change.LeaveInQueue; err != nil || leave == nil || *leave != "false" {
		return count, err
	}
	dismissed, err := changeEach(targets, func(target events.Target) (api.Changed, error) { return e.client.Dismiss(ctx, target) })
	return count + dismissed, err
}

func (c *call) editEach(ctx context.Context, targets []events.Target, change api.JobEdit) (int, error) {
	return changeEach(targets, func(target events.Target) (api.Changed, error) {
		changed, err := c.client.Edit(ctx, target, change)
		if changed.Warning != "" {
			c.warnf("WARNING: %s: %s", target, changed.Warning)
		}
		return changed, err
	})
}

// changeEach counts the jobs that changed. It passes over those that the change is too late for.
func changeEach(targets []events.Target, change func(events.Target) (api.Changed, error)) (count int, err error) {
	for _, target := range targets {
		changed, err := change(target)
		if err != nil && !errors.Is(err, sdk.ErrConflict) {
			return count, err
		}
		count += changed.Count
	}
	return count, nil
}

// setAttribute means what +name = text means in a submit file.
func setAttribute(change *api.JobEdit, name, text string) error {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return err
	}
	if !submitfile.IsCommandAttribute(name) {
		change.Take(events.FieldNamed("attributes"), &api.JobSpec{Attributes: map[string]events.Expression{name: events.Expression(expr.String())}})
		return nil
	}
	value, _ := expr.Constant()
	f := events.FieldOfAttribute(name)
	if _, isText := value.Text(); f != nil && f.Kind.Textual() && !isText {
		return errors.New(`it takes a string, in quotes that the shell leaves: '"text"'`)
	}
	// A value has no macros but those that the pool expands.
	text = strings.ReplaceAll(text, "$", "$(DOLLAR)")
	for _, macro := range []string{"(Cluster)", "(Process)"} {
		text = strings.ReplaceAll(text, "$(DOLLAR)"+macro, "$"+macro)
	}
	return submitfile.Edit(change, "+"+name, text, submitfile.Options{})
}
