package condor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// change is condor_rm, condor_hold or condor_release.
type change struct {
	*call
	selection
	verb, done string
	// conflict says what is wrong with a job that is in the queue but cannot be changed.
	conflict string
	// states are those of the jobs that the change is for.
	states []events.JobState
	apply  func(*sdk.Client, context.Context, events.Target, string) (api.Changed, error)

	all, failed bool
	reason      string
}

func declareHold(c *call, flags *flagSet) action {
	var subcode int
	flags.count("s|ubcode", "the jobs' HoldReasonSubCode", &subcode)
	hold := func(client *sdk.Client, ctx context.Context, target events.Target, reason string) (api.Changed, error) {
		return client.HoldWith(ctx, target, api.HoldRequest{Reason: reason, Subcode: int32(subcode)})
	}
	return (&change{
		call: c, verb: "hold", done: "held", conflict: "already held", apply: hold,
		states: []events.JobState{events.Idle, events.Running, events.Suspended},
	}).declare(flags)
}

func declareRelease(c *call, flags *flagSet) action {
	release := func(client *sdk.Client, ctx context.Context, target events.Target, reason string) (api.Changed, error) {
		changed, err := submission.Release(ctx, client, target, reason)
		if changed.Warning != "" {
			c.warnf("WARNING: %s: %s", target, changed.Warning)
		}
		return changed, err
	}
	return (&change{
		call: c, verb: "release", done: "released", conflict: "not held to be released", apply: release,
		states: []events.JobState{events.Held},
	}).declare(flags)
}

func declareRemove(c *call, flags *flagSet) action {
	rm := &change{call: c, verb: "remove", done: "marked for removal", conflict: "already marked for removal", apply: remove}
	flags.when("f|orcex", "take finished jobs out of the queue", func() {
		rm.done, rm.conflict, rm.apply = "removed locally (remote state unknown)", "not in `X' state to be forcibly removed", forceRemove
		rm.states = []events.JobState{events.Removed, events.Completed}
	})
	return rm.declare(flags)
}

// remove also takes out the completed jobs that leave_in_queue keeps.
func remove(client *sdk.Client, ctx context.Context, target events.Target, reason string) (api.Changed, error) { //nolint:revive // It has the shape of a method.
	changed, err := client.Remove(ctx, target, reason)
	if errors.Is(err, sdk.ErrConflict) {
		return client.Dismiss(ctx, target)
	}
	if err == nil && target.Whole {
		if _, err = client.Dismiss(ctx, target); errors.Is(err, sdk.ErrConflict) {
			err = nil
		}
	}
	return changed, err
}

// forceRemove succeeds for jobs that have left already: scripts call it right
// after condor_rm. It kills those that are still stopping.
func forceRemove(client *sdk.Client, ctx context.Context, target events.Target, _ string) (api.Changed, error) { //nolint:revive // As remove.
	changed, refusal := client.Dismiss(ctx, target)
	if !errors.Is(refusal, sdk.ErrConflict) {
		return changed, refusal
	}
	if target.Whole {
		cluster, err := client.Cluster(ctx, target.Cluster)
		if err != nil || cluster.Removed+cluster.Completed == 0 {
			return changed, cmp.Or(err, refusal)
		}
		if cluster.Idle+cluster.Running+cluster.Held > 0 {
			return changed, nil // Its other jobs must not be removed.
		}
	} else if job, err := client.Job(ctx, target.JobID()); err != nil || !job.State.Finished() {
		return changed, cmp.Or(err, refusal)
	}
	if _, err := client.RemoveNow(ctx, target, ""); !errors.Is(err, sdk.ErrConflict) {
		return changed, err
	}
	return changed, nil
}

func (c *change) declare(flags *flagSet) action {
	flags.toggle("a|ll", "all of your jobs, or for an admin everyone's", &c.all)
	c.constraints.declare(flags, "c|onstraint")
	flags.text("r|eason", "TEXT", "what the job's log and ad say of it", &c.reason)
	return c.run
}

func (c *change) run(ctx context.Context, words []string) error {
	if err := c.add(words...); err != nil {
		return err
	}
	switch some := c.namesSome() || len(c.constraints) > 0; {
	case !some && !c.all:
		return errors.New("you did not specify any jobs: give ids, a user, -constraint or -all")
	case some && c.all:
		return errors.New("-all does not go with ids, a user or -constraint")
	}
	if err := c.connect(); err != nil {
		return err
	}
	me, err := c.client.WhoAmI(ctx)
	if err != nil {
		return err
	}
	c.reason = fmt.Sprintf("%s (by user %s)", cmp.Or(c.reason, "via "+c.name), me.Name)
	if c.all || len(c.constraints) > 0 {
		err = c.changeMatching(ctx)
	} else {
		err = c.changeNamed(ctx)
	}
	if err == nil && c.failed {
		return errReported
	}
	return err
}

func (c *change) changeMatching(ctx context.Context) error {
	which := ""
	if !c.all {
		which = " matching constraint " + string(c.expression())
	}
	if _, err := c.confine(ctx, &c.selection); err != nil {
		return err
	}
	return c.changeSelection(ctx, &c.selection, which)
}

func (c *change) changeNamed(ctx context.Context) (err error) {
	for _, owner := range c.owners {
		if err == nil {
			err = c.changeSelection(ctx, &selection{owners: []events.UserName{owner}}, fmt.Sprintf(" of user %q", owner))
		}
	}
	for _, target := range c.targets {
		switch {
		case err != nil:
		case target.Whole:
			err = c.changeGroup(ctx, []events.Target{target}, " in cluster "+target.String())
		default:
			err = c.changeJob(ctx, target)
		}
	}
	return err
}

func (c *change) changeSelection(ctx context.Context, s *selection, which string) error {
	if len(s.constraints) > 0 {
		targets, err := c.resolve(ctx, s, c.states...)
		if err != nil {
			return err
		}
		return c.changeGroup(ctx, targets, which)
	}
	// Whole clusters are meant, so their jobs need not be listed.
	whole, err := c.survey(ctx)
	if err != nil {
		return err
	}
	return c.changeGroup(ctx, whole.clustersOf(s.owners), which)
}

// changeGroup succeeds if it changed any job, and was refused none.
func (c *change) changeGroup(ctx context.Context, targets []events.Target, which string) error {
	var changed, denied bool
	for _, target := range targets {
		switch _, err := c.apply(c.client, ctx, target, c.reason); {
		case err == nil:
			changed = true
		case errors.Is(err, sdk.ErrForbidden):
			c.warnf("Permission denied: %v", err)
			denied = true
		case !errors.Is(err, sdk.ErrConflict) && !errors.Is(err, sdk.ErrNotFound):
			return err
		}
	}
	if changed && !denied {
		c.sayf("All jobs%s have been %s", which, c.done)
	} else {
		c.failf("Couldn't find/%s all jobs%s", c.verb, which)
	}
	return nil
}

func (c *change) changeJob(ctx context.Context, target events.Target) error {
	switch _, err := c.apply(c.client, ctx, target, c.reason); {
	case err == nil:
		c.sayf("Job %s %s", target, c.done)
		return nil
	case errors.Is(err, sdk.ErrForbidden):
		c.failf("Permission denied to %s job %s", c.verb, target)
	case errors.Is(err, sdk.ErrConflict) && c.inQueue(ctx, target):
		c.failf("Job %s %s", target, c.conflict)
	case errors.Is(err, sdk.ErrConflict), errors.Is(err, sdk.ErrNotFound):
		c.failf("Job %s not found", target)
	default:
		return err
	}
	return nil
}

func (c *change) failf(format string, args ...any) {
	c.warnf("")
	c.warnf(format, args...)
	c.failed = true
}

func (c *change) inQueue(ctx context.Context, target events.Target) bool {
	job, err := c.client.Job(ctx, target.JobID())
	return err == nil && !job.State.Finished()
}
