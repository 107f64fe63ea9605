package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
)

type rerunCommand struct {
	jobFilter
	key           string
	failed, terse bool
}

func newRerunCommand() *cobra.Command {
	c := new(rerunCommand)
	cmd := poolCommand(&cobra.Command{
		Use:   "rerun ID… [--failed] [name=value…]",
		Short: "Queue finished jobs again, such as those that failed",
		Long: "Queue finished jobs again as a new cluster, each with the $(Process) that it had. They run\n" +
			"their program and inputs as those are now. Each name=value is an edit, as for roost edit.\n" + idsHelp,
		Example: "  roost rerun 12 --failed\n  roost rerun 12.8-11 request_memory=4G\n  roost rerun 12 --constraint 'ExitCode == 3'",
	}, c.run)
	c.addConditions(cmd, endStates)
	flags := cmd.Flags()
	flags.BoolVar(&c.failed, "failed", false, "only the jobs that completed and did not exit with 0")
	flags.BoolVar(&c.terse, "terse", false, "print only the new cluster's id")
	flags.StringVar(&c.key, "idempotency-key", "", "queue the jobs once, however often this is run with this `KEY`")
	cmd.MarkFlagsMutuallyExclusive("terse", "json")
	cmd.MarkFlagsMutuallyExclusive("failed", "state")
	return cmd
}

func (c *rerunCommand) run(ctx context.Context, s *session, args []string) error {
	ids, settings := splitEdit(args)
	if len(ids) == 0 && c.Constraint == "" {
		return errors.New("name the jobs, as in: roost rerun 12 --failed")
	}
	edit, err := parseEdit(settings)
	if err != nil {
		return err
	}
	if c.failed {
		c.states = []string{string(api.Failed)}
	}
	if err := c.read(ids, events.Completed, events.Removed); err != nil {
		return err
	}
	if i := slices.IndexFunc(c.States, func(state events.JobState) bool { return slices.Contains(inQueue(), state) }); i >= 0 {
		return fmt.Errorf("--state %s: only a job that has finished can be rerun; roost edit changes one in the queue", c.States[i])
	}
	targets, err := c.matching(ctx, s)
	if err != nil {
		return err
	}
	if err := c.tellOfUnfinished(ctx, s); err != nil {
		return err
	}
	if len(targets) == 0 {
		return errors.New("nothing to rerun: no such job has " + map[bool]string{false: "finished", true: "failed"}[c.failed])
	}
	// Jobs of two clusters can have one $(Process), so in one cluster they could write to the same files.
	for _, jobs := range targets.byCluster() {
		if err := c.queue(ctx, s, jobs, edit); err != nil {
			return err
		}
	}
	return nil
}

// tellOfUnfinished keeps a user from taking a rerun for all that is left to do.
func (c *rerunCommand) tellOfUnfinished(ctx context.Context, s *session) error {
	if len(c.targets) == 0 || c.Constraint != "" {
		return nil
	}
	others := jobFilter{targets: c.targets}
	others.States = []events.JobState{events.Held}
	held, err := others.matching(ctx, s)
	if err != nil {
		return err
	} else if len(held) > 0 {
		s.notef("note: left out %s on hold (%s), which roost edit and roost release run again", count(held.count(), "job"), held)
	}
	others.States = []events.JobState{events.Idle, events.Running, events.Suspended}
	active, err := others.matching(ctx, s)
	if len(active) > 0 {
		s.notef("note: left out %s yet to finish (%s)", count(active.count(), "job"), active)
	}
	return err
}

func (c *rerunCommand) queue(ctx context.Context, s *session, jobs targetList, edit api.JobEdit) error {
	options := submission.Options{Stranded: s.noteStranded, Warn: func(why api.Why) { s.explain(s.stderr, "warning: ", why) }}
	if c.key != "" {
		options.IdempotencyKey = c.key + " " + jobs[0].Cluster.Target().String()
	}
	submitted, err := submission.Rerun(ctx, s.client, api.Rerun{Jobs: jobs, Edit: edit}, options)
	s.warnOf(submitted)
	switch {
	case err != nil:
		return err
	case s.json:
		return printJSON(s.stdout, submitted)
	case c.terse:
		s.sayf("%d", submitted.Cluster)
	default:
		s.sayf("%s, in place of %s.", submittedText(submitted), jobs)
	}
	return nil
}

// splitEdit parts the ids from the name=value that follow them.
func splitEdit(args []string) (ids, settings []string) {
	if at := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "=") }); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}
