package cli

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// changeCommand is hold, release or rm.
type changeCommand struct {
	done string
	// changeNow, if set, is the change without the time to save work.
	change, changeNow func(*sdk.Client, context.Context, events.Target, string) (api.Changed, error)
	// applies reports whether a cluster has jobs that the change is for.
	applies func(api.Cluster) bool

	reason string
	jobFilter
	mine, now bool
}

func newHoldCommand() *cobra.Command {
	c := &changeCommand{done: "held", change: (*sdk.Client).Hold, changeNow: (*sdk.Client).HoldNow, applies: func(c api.Cluster) bool { return c.Idle+c.Running > 0 }}
	return c.command(&cobra.Command{Use: "hold ID…", Short: "Stop jobs and keep them from running until they are released"})
}

func newReleaseCommand() *cobra.Command {
	c := &changeCommand{done: "released", change: release, applies: func(c api.Cluster) bool { return c.Held > 0 }}
	return c.command(&cobra.Command{Use: "release ID…", Short: "Let held jobs run"})
}

func release(client *sdk.Client, ctx context.Context, target events.Target, reason string) (api.Changed, error) { //nolint:revive // It has the shape of a method.
	return submission.Release(ctx, client, target, reason)
}

func newRemoveCommand() *cobra.Command {
	c := &changeCommand{done: "removed", change: (*sdk.Client).Remove, changeNow: (*sdk.Client).RemoveNow, applies: func(c api.Cluster) bool { return c.Idle+c.Running+c.Held > 0 }}
	return c.command(&cobra.Command{Use: "rm ID…", Aliases: []string{"remove", "cancel"}, Short: "Stop jobs and take them out of the queue"})
}

func (c *changeCommand) command(cmd *cobra.Command) *cobra.Command {
	cmd.Long = cmd.Short + ".\n" + idsHelp
	flags := poolCommand(cmd, c.run).Flags()
	flags.StringVar(&c.reason, "reason", "", "the `TEXT` that the job's history shows")
	flags.BoolVar(&c.mine, "mine", false, "all of your jobs, in place of ids")
	flags.StringVarP((*string)(&c.Owner), "owner", "u", "", "all jobs of this `USER`, in place of ids")
	c.addConditions(cmd, queuedStates)
	if c.changeNow != nil {
		flags.BoolVar(&c.now, "now", false, "kill at once, also jobs that are already stopping, with no time to save their work")
	}
	cmd.MarkFlagsMutuallyExclusive("mine", "owner")
	return cmd
}

func (c *changeCommand) run(ctx context.Context, s *session, args []string) error {
	targets, err := c.named(ctx, s, args)
	if err != nil {
		return err
	}
	if c.now {
		c.change = c.changeNow
	}
	return changeEach(s, targets, c.hasConditions(), c.done, func(target events.Target) (api.Changed, error) {
		return c.change(s.client, ctx, target, c.reason)
	})
}

func (c *changeCommand) named(ctx context.Context, s *session, args []string) ([]events.Target, error) {
	if c.mine {
		me, err := s.client.WhoAmI(ctx)
		if err != nil {
			return nil, err
		}
		c.Owner = me.Name
	}
	if c.hasConditions() {
		return c.selected(ctx, s, args, inQueue()...)
	}
	if byOwner := c.Owner != ""; byOwner == (len(args) > 0) {
		return nil, errors.New("name the jobs in one way: by ids such as 12.0 or 12, by --mine, by --owner, or by --state or --constraint")
	} else if !byOwner {
		return parseTargets(args)
	}
	// With --now, the jobs may be held or removed already.
	applies := func(cluster api.Cluster) bool { return c.applies(cluster) || c.now && !cluster.Done }
	clusters, err := sdk.Collect(where(s.client.Clusters(ctx, sdk.ClusterFilter{Owner: c.Owner}), applies))
	targets := make([]events.Target, len(clusters))
	for i, cluster := range clusters {
		targets[i] = cluster.ID.Target()
	}
	return targets, err
}

// outcome is what came of changing one target.
type outcome struct {
	api.Changed
	err error
}

// changeAll changes targets that a user named in that order, and those that a
// condition picked several at a time, as there may be thousands.
func changeAll(targets []events.Target, picked bool, change func(events.Target) (api.Changed, error)) iter.Seq2[events.Target, outcome] {
	atOnce := 1
	if picked {
		atOnce = 32
	}
	return func(yield func(events.Target, outcome) bool) {
		for some := range slices.Chunk(targets, atOnce) {
			outcomes := make([]outcome, len(some))
			var calls sync.WaitGroup
			for i, target := range some {
				calls.Go(func() { outcomes[i].Changed, outcomes[i].err = change(target) })
			}
			calls.Wait()
			for i, o := range outcomes {
				// A job that has moved on since it was picked is no fault of the user's.
				if (!picked || !errors.Is(o.err, sdk.ErrConflict)) && !yield(some[i], o) {
					return
				}
			}
		}
	}
}

// changeEach goes on past a target that is refused, and fails at the end.
func changeEach(s *session, targets []events.Target, picked bool, done string, change func(events.Target) (api.Changed, error)) error {
	var sum api.Changed
	var refusal error
	for target, changed := range changeAll(targets, picked, change) {
		err := changed.err
		sum.Count, sum.Seq = sum.Count+changed.Count, max(sum.Seq, changed.Seq)
		if changed.Warning != "" {
			sum.Warning = changed.Warning
			s.notef("warning: %s: %s", target, changed.Warning)
		}
		if err == nil {
			continue
		}
		if refusal != nil {
			s.notef("%v", refusal)
		}
		refusal = err
		if !errors.Is(err, sdk.ErrNotFound) && !errors.Is(err, sdk.ErrConflict) && !errors.Is(err, sdk.ErrForbidden) {
			break
		}
	}
	switch {
	case refusal != nil && sum.Count == 0:
	case s.json:
		return errors.Join(refusal, printJSON(s.stdout, sum))
	default:
		s.sayf("%s %s.", count(sum.Count, "job"), done)
	}
	return refusal
}
