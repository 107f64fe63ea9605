package cli

import (
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/adnames"
	"github.com/roost-sched/roost/sdk"
)

// jobFilter is the flags and ids by which commands select jobs.
type jobFilter struct {
	sdk.JobFilter
	states  []string
	targets []events.Target
}

func (f *jobFilter) addFlags(cmd *cobra.Command, states string) {
	cmd.Flags().StringVarP((*string)(&f.Owner), "owner", "u", "", "only the jobs of this `USER`")
	f.addConditions(cmd, states)
	cmd.PreRunE = nil // To a list, an empty condition is none.
}

// read takes the ids, and the states to list where --state names none.
func (f *jobFilter) read(args []string, states ...events.JobState) (err error) {
	f.States = states
	if len(f.states) > 0 {
		f.States = nil
	}
	for _, state := range f.states {
		f.States = append(f.States, events.JobState(strings.ToLower(strings.TrimSpace(state))))
	}
	f.targets, err = parseTargets(args)
	return err
}

func (f *jobFilter) jobs(ctx context.Context, s *session) iter.Seq2[api.Job, error] {
	s.warnOfUnset(f.Constraint)
	if len(f.targets) == 0 {
		return s.client.Jobs(ctx, f.JobFilter, s.past())
	}
	return func(yield func(api.Job, error) bool) {
		for _, target := range f.targets {
			for job, err := range f.jobsOf(ctx, s, target) {
				if !yield(job, err) || err != nil {
					return
				}
			}
		}
	}
}

// warnOfUnset leaves a constraint that does not parse for the pool to refuse.
func (c *console) warnOfUnset(constraint events.Expression) {
	if expr, err := classad.Parse(string(constraint)); err == nil {
		if warning := adnames.Warning(expr, adnames.Policy, nil); warning != "" {
			c.notef("warning: the constraint %s", warning)
		}
	}
}

func (f *jobFilter) jobsOf(ctx context.Context, s *session, target events.Target) iter.Seq2[api.Job, error] {
	filter := f.JobFilter
	if filter.Job = target; target.Whole {
		filter.Job, filter.Cluster = events.Target{}, target.Cluster
	}
	if !target.Single() || f.hasConditions() {
		return s.client.Jobs(ctx, filter, s.past())
	}
	// A job that is asked for by its id is shown even if it has left the queue.
	named := func(yield func(api.Job, error) bool) { yield(s.client.Job(ctx, target.JobID(), s.past())) }
	return where(named, func(job api.Job) bool { return f.Owner == "" || f.Owner == job.Owner })
}
