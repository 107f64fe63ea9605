package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/sdk"
)

const (
	// exitTimeout is the status of timeout(1).
	exitTimeout = 124
	// mostHoldsTold keeps a cluster that is held job by job from flooding the screen.
	mostHoldsTold = 10
)

type waitCommand struct {
	timeout    string
	failOnHold bool
	jobFilter
	holdsTold int
}

// waited is what wait prints with --json.
type waited struct {
	Succeeded bool          `json:"succeeded"`
	Clusters  []api.Cluster `json:"clusters,omitempty"`
	Jobs      []api.Job     `json:"jobs,omitempty"`
	Ranges    []waitedRange `json:"ranges,omitempty"`
}

func newWaitCommand() *cobra.Command {
	c := new(waitCommand)
	cmd := poolCommand(&cobra.Command{
		Use:     "wait ID…",
		Short:   "Wait until jobs have finished",
		Long:    "Wait until jobs or clusters have finished. The exit status is 0 only if every job\nsucceeded, and 124 if the time ran out. A held job is reported, and waited for.\n" + idsHelp,
		Example: "  roost wait $(roost submit --terse sweep.sub) --timeout 2h",
	}, c.run)
	c.addConditions(cmd, allStates)
	cmd.Flags().StringVar(&c.timeout, "timeout", "", "give up after this `TIME`, such as 90s or 2h")
	cmd.Flags().BoolVar(&c.failOnHold, "fail-on-hold", false, "give up when a job is held")
	return cmd
}

func (c *waitCommand) run(ctx context.Context, s *session, args []string) (err error) {
	if c.targets, err = c.selected(ctx, s, args); err != nil {
		return err
	} else if len(c.targets) == 0 {
		s.notef("There is no such job to wait for.")
	}
	if c.timeout != "" {
		limit, err := when.Duration(c.timeout)
		if err != nil {
			return fmt.Errorf("--timeout: %w", err)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	outcome, err := c.await(ctx, s)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return &exitError{exitTimeout, fmt.Sprintf("timed out after %s: not every job has finished", c.timeout)}
	case err == nil && s.json:
		err = printJSON(s.stdout, outcome)
	}
	if err == nil && !outcome.Succeeded {
		return &exitError{code: 1}
	}
	return err
}

func (c *waitCommand) await(ctx context.Context, s *session) (waited, error) {
	outcome := waited{Succeeded: true}
	seq, err := s.client.Seq(ctx)
	if err != nil {
		return outcome, err
	}
	for _, target := range c.targets {
		if err := c.tellIfHeld(ctx, s, target); err != nil {
			return outcome, err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	watch, stop := context.WithCancel(ctx)
	group.Go(func() error { return c.tellOfHolds(watch, s, seq) })
	group.Go(func() error {
		defer stop()
		for _, target := range c.targets {
			if err := outcome.await(ctx, s, target); err != nil {
				return err
			}
		}
		return nil
	})
	err = group.Wait()
	return outcome, err
}

func (w *waited) await(ctx context.Context, s *session, target events.Target) (err error) {
	var text string
	switch {
	case target.Whole:
		cluster, err := s.client.Wait(ctx, target.Cluster)
		if err != nil {
			return err
		}
		w.Clusters, w.Succeeded = append(w.Clusters, cluster), w.Succeeded && succeeded(cluster)
		text = fmt.Sprintf("Cluster %s is done: %s.", withNode(target.String(), cluster.Node), standing(cluster))
	case target.Single():
		job, err := s.client.WaitJob(ctx, target.JobID())
		if err != nil {
			return err
		}
		w.Jobs, w.Succeeded = append(w.Jobs, job), w.Succeeded && job.State == events.Completed && exitOf(&job).Succeeded()
		name := withNode(target.String(), job.Node)
		if text = fmt.Sprintf("%s %s.", name, exitOf(&job).Ending()); job.State == events.Removed {
			text = name + " was removed."
		}
	default:
		if text, err = w.awaitRange(ctx, s.client, target); err != nil {
			return err
		}
	}
	if !s.json {
		s.sayf("%s", text)
	}
	return nil
}

// tellIfHeld also finds a wrong id before any time is spent on the others.
func (c *waitCommand) tellIfHeld(ctx context.Context, s *session, target events.Target) error {
	if !target.Whole {
		job, err := s.client.Job(ctx, target.JobID())
		if err == nil && job.State == events.Held {
			return c.tellHeld(s, job.ID.String(), job.HoldReason)
		} else if err != nil || target.Single() {
			return err
		}
	}
	cluster, err := s.client.Cluster(ctx, target.Cluster)
	if err != nil || cluster.Held == 0 {
		return err
	}
	for job, err := range s.client.Jobs(ctx, sdk.JobFilter{Job: target, States: []events.JobState{events.Held}}) {
		if err != nil {
			return err
		}
		if cluster.Held > 1 {
			job.HoldReason += fmt.Sprintf(" (%d of its cluster are held)", cluster.Held)
		}
		return c.tellHeld(s, job.ID.String(), job.HoldReason)
	}
	return nil
}

func (c *waitCommand) tellOfHolds(ctx context.Context, s *session, after events.Seq) error {
	for event, err := range s.client.Follow(ctx, sdk.EventFilter{After: after, Types: []events.Type{events.TypeJobHeld}}) {
		if held, ok := event.Data.(*events.JobHeld); ok && slices.ContainsFunc(c.targets, held.Overlaps) {
			err = c.tellHeld(s, jobRange(held.JobRange), held.Reason)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (c *waitCommand) tellHeld(s *session, jobs, reason string) error {
	text := because(jobs+" is held", reason)
	if c.failOnHold {
		return errors.New(text)
	}
	if c.holdsTold++; c.holdsTold <= mostHoldsTold {
		s.notef("%s", text)
	}
	if c.holdsTold == 1 {
		s.notef("  Waiting on, for `roost release` or `roost rm`.")
	}
	return nil
}
