package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
)

// idsHelp ends the help of each command that acts on a selection.
const idsHelp = "An ID is a job (12.0), a range (12.8-11) or a whole cluster (12). --state and\n" +
	"--constraint pick among those jobs, or without an ID among your own."

const (
	queuedStates = "idle, running, suspended, held"
	endStates    = "succeeded, failed, completed, removed"
	allStates    = queuedStates + ", " + endStates
)

// inQueue are the states of the jobs that have not finished.
func inQueue() []events.JobState {
	return []events.JobState{events.Idle, events.Running, events.Suspended, events.Held}
}

// addConditions gives a command that takes ids --state and --constraint.
func (f *jobFilter) addConditions(cmd *cobra.Command, states string) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.states, "state", nil, "only jobs in these `STATES`: "+states)
	flags.StringVar((*string)(&f.Constraint), "constraint", "", "only jobs of which this ClassAd `EXPR` is true")
	// A script's empty variable must not come to mean every job.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("constraint") && strings.TrimSpace(string(f.Constraint)) == "" || flags.Changed("state") && (len(f.states) == 0 || slices.Contains(f.states, "")) {
			return errors.New("--state and --constraint cannot be empty")
		}
		return nil
	}
}

func (f *jobFilter) hasConditions() bool { return len(f.states) > 0 || f.Constraint != "" }

// selected returns the ids as they are given. With a condition it returns those
// of their jobs that meet it now, in the usual states unless --state names others.
func (f *jobFilter) selected(ctx context.Context, s *session, args []string, usual ...events.JobState) (targetList, error) {
	switch err := f.read(args, usual...); {
	case err != nil || len(args) > 0 && !f.hasConditions():
		return f.targets, err
	case !f.hasConditions():
		return nil, errors.New("name the jobs: by ids such as 12.0, 12.8-11 or 12, by --state, or by --constraint")
	}
	return f.matching(ctx, s)
}

var errNoneSelected = errors.New("no job meets the conditions")

// matching asks the pool which jobs the filter selects. Without ids or an owner, they are the caller's.
func (f *jobFilter) matching(ctx context.Context, s *session) (found targetList, _ error) {
	s.warnOfUnset(f.Constraint)
	filter, named := f.JobFilter, f.targets
	if len(named) == 0 {
		named = make([]events.Target, 1)
	}
	if len(f.targets) == 0 && filter.Owner == "" {
		me, err := s.client.WhoAmI(ctx)
		if filter.Owner = me.Name; err != nil {
			return nil, err
		}
	}
	for _, filter.Job = range named {
		ranges, err := s.client.Ranges(ctx, filter, s.past())
		if err == nil && len(ranges) == 0 && filter.Job.Cluster != 0 {
			_, err = s.client.Job(ctx, filter.Job.JobID(), s.past()) // A wrong id is an error.
		}
		if err != nil {
			return nil, err
		}
		for _, jobs := range ranges {
			found = append(found, jobs.Target())
		}
	}
	return found.merged(), nil
}

// targetList is some jobs, ranges and clusters.
type targetList []events.Target

// merged sorts jobs and ranges, and joins those that touch.
func (l targetList) merged() (joined targetList) {
	slices.SortFunc(l, func(a, b events.Target) int { return a.JobID().Compare(b.JobID()) })
	for _, t := range l {
		if n := len(joined) - 1; n >= 0 && joined[n].Cluster == t.Cluster && t.Proc <= joined[n].Last().Proc+1 {
			joined[n].More = max(joined[n].More, t.Last().Proc-joined[n].Proc)
		} else {
			joined = append(joined, t)
		}
	}
	return joined
}

// byCluster cuts the list wherever the cluster changes.
func (l targetList) byCluster() (parts []targetList) {
	for i, t := range l {
		if i == 0 || l[i-1].Cluster != t.Cluster {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], t)
	}
	return parts
}

// overlaps is for a list that is merged.
func (l targetList) overlaps(jobs events.JobRange) bool {
	at, _ := slices.BinarySearchFunc(l, jobs.Job, func(t events.Target, id events.JobID) int { return t.Last().Compare(id) })
	return at < len(l) && jobs.Overlaps(l[at])
}

// count is that of a list without whole clusters.
func (l targetList) count() (jobs int) {
	for _, t := range l {
		jobs += 1 + t.More
	}
	return jobs
}

func (l targetList) String() string {
	const most = 6
	var words []string
	for _, t := range l[:min(len(l), most)] {
		words = append(words, t.String())
	}
	if len(l) > most {
		words = append(words, "…")
	}
	return strings.Join(words, " ")
}
