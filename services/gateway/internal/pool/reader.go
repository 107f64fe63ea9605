// Package pool is the gateway's way to the pool's state: it reads the replica,
// the history and the past, waits for news, and sends changes to the controller.
package pool

import (
	"context"
	"iter"
	"net/http"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// Reader finds jobs and clusters, live or finished, now or in the past.
type Reader struct {
	*Log
	// Clusters wakes the requests that wait for news of a cluster.
	Clusters Waiters[events.ClusterID]
	// Expressions has the parsed text of the jobs that are shown.
	Expressions projection.Expressions

	history *history.History
	past    *past
}

// NewReader returns a reader that takes finished jobs from a history of the same replica.
func NewReader(log *Log, finished *history.History) *Reader {
	r := &Reader{Log: log, history: finished, past: newPast(log.Journal)}
	log.Replica.Observe(func(applied *replica.Applied) { r.Clusters.Wake(clustersOf(applied)) })
	return r
}

// Close lets go of the past states.
func (r *Reader) Close() { r.past.forget() }

// Record returns one job, live or finished, or a 404.
func (r *Reader) Record(ctx context.Context, m Moment, id events.JobID) (record projection.Record, err error) {
	var live bool
	known, err := r.LookUp(ctx, m, id.Cluster, func(state *projection.State) {
		if j := state.Job(id); j != nil {
			measured := j.Measured(m.Figures.Usage)
			record, live = measured.One(id.Proc), true
		}
	})
	found := live
	if known && !live {
		record, found, err = r.history.Job(ctx, id)
	}
	if err == nil && !found {
		err = problem.New(http.StatusNotFound, "there is no job %s", id)
	}
	return record, err
}

// LookUp reads the state if it has had the cluster, and reports whether it has.
func (r *Reader) LookUp(ctx context.Context, m Moment, id events.ClusterID, read func(*projection.State)) (known bool, err error) {
	try := func(state *projection.State) {
		if known = id <= state.LastCluster; known {
			read(state)
		}
	}
	if m.View(try); !known && m.Past == nil {
		// A server that is cut off must not call an acknowledged job missing.
		if _, err := r.ReachEnd(ctx); err != nil {
			return false, problem.LogUnavailable(ctx, err)
		}
		m.View(try)
	}
	return known, nil
}

// Find reports whether look finds something in the state. The replica may be behind, so a miss is tried again at the log's end.
func (r *Reader) Find(ctx context.Context, look func(*projection.State) bool) (found bool, _ error) {
	try := func(state *projection.State) { found = look(state) }
	if r.Replica.View(try); !found {
		if _, err := r.ReachEnd(ctx); err != nil {
			return false, problem.LogUnavailable(ctx, err)
		}
		r.Replica.View(try)
	}
	return found, nil
}

// Tally returns the counts of a cluster, live or done, or a 404.
func (r *Reader) Tally(ctx context.Context, m Moment, id events.ClusterID) (tally projection.Tally, done bool, err error) {
	var live bool
	known, err := r.LookUp(ctx, m, id, func(state *projection.State) {
		if cluster := state.Cluster(id); cluster != nil {
			tally, live = cluster.Tally(), true
		}
	})
	if known && !live {
		tally, done, err = r.history.Cluster(ctx, id)
	}
	if err == nil && !live && !done {
		err = problem.New(http.StatusNotFound, "there is no cluster %d", id)
	}
	return tally, done, err
}

// clustersOf yields the clusters that a commit is about.
func clustersOf(applied *replica.Applied) iter.Seq[events.ClusterID] {
	return func(yield func(events.ClusterID) bool) {
		var last events.ClusterID
		for i := range applied.Events {
			if about, ok := applied.Events[i].Data.(events.AboutJobs); ok && about.Jobs().Job.Cluster != last {
				if last = about.Jobs().Job.Cluster; !yield(last) {
					return
				}
			}
		}
	}
}

// Finished returns the first finished records that a query selects.
func (r *Reader) Finished(ctx context.Context, query history.Query) ([]projection.Record, error) {
	return r.history.Jobs(ctx, query)
}
