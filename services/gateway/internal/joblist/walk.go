package joblist

import (
	"context"
	"math"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// A window of the queue is copied under one hold of the replica's lock. It
	// ends after this many records are wanted, or that many looked at.
	windowWanted  = 512
	windowVisited = 8192
	maxProc       = math.MaxInt32
)

// jobSpan is the jobs from first to last.
type jobSpan struct{ first, last events.JobID }

func allJobs() jobSpan {
	return jobSpan{last: events.JobID{Cluster: math.MaxInt64 - 1, Proc: maxProc}}
}

func (s *jobSpan) empty() bool { return s.first.Compare(s.last) > 0 }

// walk goes through live and finished jobs as one list, a window at a time.
//
// A job only ever moves from the replica to history. So reading each window
// from the replica first, and then from history, misses none; and moving past
// each job that is visited repeats none.
type walk struct {
	pool.Moment
	reader *pool.Reader
	// rest is what is still to be walked.
	rest       jobSpan
	descending bool
	owner      events.UserName
	// states is empty for all.
	states    []events.JobState
	narrowing history.Narrowing
	// kept, if set, leaves out the finished jobs but for those that history keeps and it admits.
	kept func(*projection.Record) bool
	// visit takes like jobs, and passed the id that the walk has come to.
	// Either ends the walk by returning false.
	visit  func(*projection.Record) bool
	passed func(events.JobID) bool
	ended  bool
}

// skipTo drops id, and all that comes before it in the walk's order, from a span.
func (w *walk) skipTo(span *jobSpan, id events.JobID) {
	if w.descending {
		if id.Proc--; id.Proc < 0 {
			id = events.JobID{Cluster: id.Cluster - 1, Proc: maxProc}
		}
		if id.Compare(span.last) < 0 {
			span.last = id
		}
	} else if id.Proc++; id.Compare(span.first) > 0 {
		span.first = id
	}
}

// far returns the job of a record that the walk comes to last.
func (w *walk) far(r *projection.Record) events.JobID {
	if w.descending {
		return r.ID
	}
	return r.Last()
}

func (w *walk) wants(r *projection.Record) bool {
	return (w.owner == "" || w.owner == r.Origin.Owner) &&
		(len(w.states) == 0 || slices.ContainsFunc(w.states, func(state events.JobState) bool { return inState(r, state) }))
}

func (w *walk) run(ctx context.Context) error {
	for !w.ended && !w.rest.empty() && ctx.Err() == nil {
		live, window := w.copyWindow()
		live, err := w.mergeFinished(ctx, live, window)
		if err != nil {
			return err
		}
		for i := range live {
			w.offer(&live[i])
		}
		if w.descending {
			w.pass(window.first)
		} else {
			w.pass(window.last)
		}
	}
	return ctx.Err()
}

// copyWindow returns the next window, and the live records that are wanted of it.
func (w *walk) copyWindow() (live []projection.Record, window jobSpan) {
	window = w.rest
	w.View(func(state *projection.State) {
		jobs, edge := state.Jobs(window.first), &window.last
		if w.descending {
			jobs, edge = state.JobsDown(window.last), &window.first
		}
		// History may have clusters that this state has not seen.
		if newest := (events.JobID{Cluster: state.LastCluster, Proc: maxProc}); newest.Compare(window.last) < 0 {
			window.last, w.rest.last = newest, newest
		}
		visited := 0
		for j := range jobs {
			if j.ID.Compare(window.last) > 0 || j.Last().Compare(window.first) < 0 {
				return
			}
			if w.wants(&j.Record) {
				live = append(live, j.Measured(w.Figures.Usage))
			}
			if visited++; visited == windowVisited || len(live) == windowWanted {
				*edge = w.far(&j.Record)
				return
			}
		}
	})
	return live, window
}

// mergeFinished offers the window's finished records, and the live ones that
// come before any of them. It returns the other live ones.
func (w *walk) mergeFinished(ctx context.Context, live []projection.Record, window jobSpan) ([]projection.Record, error) {
	query := history.Query{Owner: w.owner, Narrowing: w.narrowing, Kept: w.kept != nil, Descending: w.descending, Limit: 32}
	if len(w.states) > 0 && !slices.ContainsFunc(w.states, func(state events.JobState) bool { return finishedState(state) != "" }) {
		return live, nil
	}
	for !w.ended && !window.empty() {
		query.First, query.Last, query.Limit = window.first, window.last, min(4*query.Limit, 2048)
		finished, err := w.reader.Finished(ctx, query)
		if err != nil || len(finished) == 0 {
			return live, err
		}
		for i := range finished {
			r := &finished[i]
			for len(live) > 0 && w.reaches(&live[0], r) {
				w.offer(&live[0])
				live = live[1:]
			}
			if w.wants(r) && (w.Past == nil || w.Past.Job(r.ID) == nil) && (w.kept == nil || w.kept(r)) {
				w.offer(r)
			}
		}
		reached := w.far(&finished[len(finished)-1])
		w.skipTo(&window, reached)
		if !window.empty() {
			w.pass(reached)
		}
	}
	return live, nil
}

// reaches reports whether the walk comes to a live record no later than to a finished one.
func (w *walk) reaches(live, finished *projection.Record) bool {
	if w.descending {
		return live.Last().Compare(finished.ID) >= 0
	}
	return live.ID.Compare(finished.Last()) <= 0
}

// offer visits those of a record's jobs that are still to be walked.
func (w *walk) offer(r *projection.Record) {
	span := jobSpan{r.ID, r.Last()}
	if span.first.Compare(w.rest.first) < 0 {
		span.first = w.rest.first
	}
	if span.last.Compare(w.rest.last) > 0 {
		span.last = w.rest.last
	}
	if w.ended || span.empty() {
		return
	}
	r.ID, r.Count = span.first, span.last.Proc-span.first.Proc+1
	w.ended = !w.visit(r)
	w.skipTo(&w.rest, w.far(r))
}

// pass moves the walk past id. It never moves it back.
func (w *walk) pass(id events.JobID) {
	before := w.rest
	w.skipTo(&w.rest, id)
	if !w.ended && !w.rest.empty() && w.rest != before {
		w.ended = !w.passed(id)
	}
}
