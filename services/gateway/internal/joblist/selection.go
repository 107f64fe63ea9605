package joblist

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Selection is some jobs. The zero value is all.
type Selection struct {
	Target events.Target
	// After leaves out this cluster and all earlier ones.
	After events.ClusterID
	Owner events.UserName
	// States may have [api.Failed] and [api.Succeeded] too.
	States []events.JobState
	// Constraints must all be true.
	Constraints []*classad.Expr
}

// Each hands take every run of like jobs that is selected, in order, until that fails.
func Each(ctx context.Context, reader *pool.Reader, m pool.Moment, s Selection, take func(*projection.Record) error) (failure error) {
	err := newList(reader, m, &s).Rows(ctx,
		func(_ events.JobID, r *projection.Record) bool {
			failure = take(r)
			return failure == nil
		},
		func(events.JobID) bool { return true })
	return cmp.Or(failure, err)
}

// NodesOf selects the jobs that a workflow has submitted. Another user's jobs could bear its mark too.
func NodesOf(workflow *projection.Origin) Selection {
	marked := mustParse(events.WorkflowAttribute + " =?= " + workflow.ID.Target().String())
	return Selection{After: workflow.ID, Owner: workflow.Owner, Constraints: []*classad.Expr{marked}}
}

// CurrentSince is true of the jobs that had not finished at a time.
func CurrentSince(t time.Time) *classad.Expr {
	return mustParse("JobStatus != 3 && JobStatus != 4 || EnteredCurrentStatus >= " + classad.Int(t.Unix()).String())
}

func mustParse(text string) *classad.Expr {
	expr, err := classad.Parse(text)
	if err != nil {
		panic(err)
	}
	return expr
}

func newList(reader *pool.Reader, m pool.Moment, s *Selection) *List {
	w := &walk{Moment: m, reader: reader, rest: allJobs(), owner: s.Owner, states: s.States, narrowing: s.narrowing(m.Now)}
	if w.rest.first.Cluster = s.After + 1; s.Target.Cluster != 0 {
		w.rest = jobSpan{s.Target.JobID(), s.Target.Last()}
	}
	return &List{Now: m.Now, walk: w, constraints: s.Constraints}
}

// narrowing lets the history pass over most of the finished jobs that are not selected.
func (s *Selection) narrowing(now time.Time) (n history.Narrowing) {
	var states []string
	for _, state := range s.States {
		if condition := finishedState(state); condition != "" {
			states = append(states, condition)
		}
	}
	if states = slices.Compact(slices.Sorted(slices.Values(states))); len(states) > 0 {
		n.And(mustParse(strings.Join(states, " || ")), now)
	}
	for _, constraint := range s.Constraints {
		n.And(constraint, now.UTC())
	}
	return n
}

// finishedState returns the constraint that a state stands for, or "" if no finished job is in it.
func finishedState(state events.JobState) string {
	switch state {
	case events.Completed:
		return "JobStatus == 4"
	case events.Removed:
		return "JobStatus == 3"
	case api.Succeeded:
		return "JobStatus == 4 && ExitStatus == 0"
	case api.Failed:
		return "JobStatus == 4 && ExitStatus != 0"
	default:
		return ""
	}
}

func inState(r *projection.Record, state events.JobState) bool {
	return state == r.State || r.State == events.Completed && (state == api.Succeeded && r.Succeeded() || state == api.Failed && !r.Succeeded())
}
