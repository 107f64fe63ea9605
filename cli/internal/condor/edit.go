package condor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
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
	if len(words) == 0 {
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
	return changeEach(targets, func(target events.Target) (api.Changed, error) { return c.client.Edit(ctx, target, change) })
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

// editable gives, for a standard attribute, the field of [api.JobEdit] that is behind it.
func editable() map[classad.Name]string {
	return map[classad.Name]string{
		"cmd": "Executable", "iwd": "InitialDir", "in": "Input", "out": "Output", "err": "Error",
		"requestcpus": "RequestCPUs", "requestmemory": "RequestMemory", "requestdisk": "RequestDisk", "requestgpus": "RequestGPUs",
		"minhosts": "MachineCount", "maxhosts": "MachineCount", "requirements": "Requirements", "rank": "Rank",
		"jobprio": "Priority", "accountinggroup": "AccountingGroup", "jobbatchname": "BatchName",
		"allowedexecuteduration": "AllowedExecuteDuration", "jobmaxretries": "MaxRetries",
		"periodichold": "PeriodicHold", "periodicrelease": "PeriodicRelease", "periodicremove": "PeriodicRemove",
		"onexithold": "OnExitHold", "onexitremove": "OnExitRemove", "leavejobinqueue": "LeaveInQueue",
	}
}

func setAttribute(change *api.JobEdit, name, text string) error {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return err
	}
	folded := classad.Fold(name)
	if field, ok := editable()[folded]; ok {
		return setField(reflect.ValueOf(change).Elem(), field, expr)
	}
	if folded == "arguments" || folded == "args" || folded == "concurrencylimits" {
		return setList(change, folded, expr)
	}
	if change.Attributes == nil {
		change.Attributes = map[string]events.Expression{}
	}
	change.Attributes[name] = events.Expression(expr.String())
	return nil
}

var errNotString = errors.New(`it takes a string, in quotes that the shell leaves: '"text"'`)

func setField(change reflect.Value, name string, expr *classad.Expr) error {
	value, _ := expr.Constant()
	text, isText := value.Text()
	number, isNumber := value.Int()
	if _, hasExpr := change.Type().FieldByName(name + "Expr"); hasExpr && !isNumber {
		name += "Expr"
	}
	field := change.FieldByName(name)
	field.Set(reflect.New(field.Type().Elem()))
	switch into := field.Elem(); {
	case into.Type() == reflect.TypeFor[events.Expression]():
		into.SetString(expr.String())
	case into.Kind() == reflect.String && isText:
		into.SetString(text)
	case into.Kind() == reflect.String:
		return errNotString
	case isNumber:
		into.Set(reflect.ValueOf(number).Convert(into.Type()))
	default:
		return errors.New("it takes a number")
	}
	return nil
}

// setList reads a string that holds a list as a submit file would.
func setList(change *api.JobEdit, name classad.Name, expr *classad.Expr) error {
	value, _ := expr.Constant()
	text, ok := value.Text()
	if !ok || strings.Contains(text, "\n") {
		return errNotString
	}
	line := "concurrency_limits = " + text
	if name != "concurrencylimits" {
		line = `arguments = "` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	file := "executable = /bin/true\n" + strings.ReplaceAll(line, "$", "$(DOLLAR)") + "\nqueue"
	parsed, err := submitfile.Parse("the value", strings.NewReader(file), submitfile.Options{})
	if err != nil {
		return err
	}
	spec := parsed.Cluster.Jobs[0].Over(&parsed.Cluster.Common)
	if name == "concurrencylimits" {
		change.ConcurrencyLimits = &map[events.LimitName]events.Amount{}
		maps.Copy(*change.ConcurrencyLimits, spec.ConcurrencyLimits)
	} else {
		change.Arguments = new(append([]string{}, spec.Arguments...))
	}
	return nil
}
