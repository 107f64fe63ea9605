// Package joblist lists live and finished jobs as one sequence.
package joblist

import (
	"context"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// List is the jobs that a filter selects, in its order, after a cursor.
type List struct {
	// Now is the time of the moment that is listed.
	Now         time.Time
	walk        *walk
	constraints []*classad.Expr
}

// New finds the moment that a filter asks for. The cursor is empty for the first page.
func New(ctx context.Context, reader *pool.Reader, in *Filter, cursor string) (*List, error) {
	m, err := reader.At(ctx, in.AtInput)
	if err != nil {
		return nil, err
	}
	selection := in.Narrow(Selection{Owner: in.Owner, Target: in.Job.Value})
	if in.Cluster.Given && in.Job.Given {
		return nil, problem.Invalid("job", "it does not go with cluster")
	} else if in.Cluster.Given {
		selection.Target = in.Cluster.Value.Target()
	}
	l := newList(reader, m, &selection)
	w := l.walk
	w.descending = in.Descending()
	if in.Queued && m.Past != nil {
		return nil, problem.Invalid("queued", "it does not go with at")
	} else if in.Queued {
		w.kept = func(r *projection.Record) bool { return r.LeftInQueue(m.Now, &reader.Expressions) }
	}
	if in.Cluster.Given || in.Job.Given {
		if known, err := reader.LookUp(ctx, m, selection.Target.Cluster, func(*projection.State) {}); !known || selection.Target.Cluster == 0 {
			w.ended = true
			return l, err
		}
	}
	if cursor != "" {
		after, err := events.ParseJobID(cursor)
		if err != nil {
			return nil, routing.ErrCursor()
		}
		w.skipTo(&w.rest, after)
	}
	return l, nil
}

// Rows hands take each run of like jobs, with the id of the one that comes last
// in the list's order. It tells passed how far it has searched without finding
// one. Either ends the list by returning false.
func (l *List) Rows(ctx context.Context, take func(last events.JobID, r *projection.Record) bool, passed func(events.JobID) bool) error {
	offer := func(r *projection.Record, admitted bool) bool {
		if admitted {
			return take(l.walk.far(r), r)
		}
		return passed(l.walk.far(r))
	}
	l.walk.passed = passed
	l.walk.visit = func(r *projection.Record) bool {
		all, each := l.judge(r)
		if !each {
			return offer(r, all)
		}
		return l.eachOf(r, func(one *projection.Record) bool {
			admitted, _ := l.judge(one)
			return offer(one, admitted)
		})
	}
	return l.walk.run(ctx)
}

// Jobs is [List.Rows] for one job at a time.
func (l *List) Jobs(ctx context.Context, take func(*projection.Record) bool, passed func(events.JobID) bool) error {
	return l.Rows(ctx, func(_ events.JobID, r *projection.Record) bool { return l.eachOf(r, take) }, passed)
}

func (l *List) eachOf(r *projection.Record, take func(*projection.Record) bool) bool {
	for n := range r.Count {
		if l.walk.descending {
			n = r.Count - 1 - n
		}
		if !take(new(r.One(r.ID.Proc + n))) {
			return false
		}
	}
	return true
}

// judge evaluates the constraint once for like jobs. It reports whether all of
// them are admitted, or whether each must be asked because their ids matter.
func (l *List) judge(r *projection.Record) (all, each bool) {
	if len(l.constraints) == 0 {
		return true, false
	}
	ad := procWatch{Scope: r.Ad(l.Now, &l.walk.reader.Expressions)}
	admitted := true
	for _, constraint := range l.constraints {
		admitted = admitted && constraint.Eval(&classad.Env{My: &ad, Now: l.Now.UTC()}).IsTrue()
	}
	if ad.read && r.Count > 1 {
		return false, true
	}
	return admitted, false
}

// procWatch notes whether ProcId is read.
type procWatch struct {
	classad.Scope
	read bool
}

func (w *procWatch) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	w.read = w.read || name == "procid"
	return w.Scope.Lookup(name)
}

// Kept returns the completed jobs of a target that leave_in_queue keeps.
func Kept(ctx context.Context, reader *pool.Reader, target events.Target) ([]events.JobRange, error) {
	var ranges []events.JobRange
	w := walk{
		Moment: reader.Now(), reader: reader, rest: jobSpan{target.JobID(), target.Last()}, states: []events.JobState{events.Completed},
		kept:   func(*projection.Record) bool { return true },
		passed: func(events.JobID) bool { return true },
		visit: func(r *projection.Record) bool {
			ranges = events.AppendRange(ranges, r.Range())
			return true
		},
	}
	err := w.run(ctx)
	return ranges, err
}
