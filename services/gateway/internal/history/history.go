// Package history keeps finished jobs and clusters in SQLite, so that memory
// need hold live ones only.
//
// The database is a cache of the log. It is written in batches, away from the
// commit path and without syncing, and it is rebuilt when it is missing,
// damaged, behind or from another log. A read first waits until all that had
// left the replica is stored, so whoever misses a job in the replica and then
// asks here finds it. It stores once what jobs share, and never takes the room
// that the log needs to finish the queue.
package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// FileName is the database's name in a server's data directory.
const FileName = "history.db"

const (
	// gatherTime is how long a batch grows while no reader waits for it.
	gatherTime = 500 * time.Millisecond
	// batchRows fills a batch. Past maxRows, the writer cannot keep up: the rows
	// are dropped, to be read from the log again.
	batchRows = 4096
	maxRows   = 1 << 20
	// patience is how long a read waits for the writer.
	patience   = 20 * time.Second
	retryPause = time.Second
)

// ErrBehind says that a read gave up on a cache that is being rebuilt or cannot be written.
var ErrBehind = errors.New("the history of finished jobs is not up to date")

// History is the cache. Its methods are safe for concurrent use.
type History struct {
	path    string
	journal *store.Store
	logger  *slog.Logger
	// room reports whether so many more bytes leave the log its reserve.
	room func(size int) bool
	// news has a value when a commit has come, and hurry when a batch is wanted now.
	news, hurry chan struct{}

	mu sync.Mutex
	// pending is what the commits after its start finished.
	pending batch
	// needed is the last commit that finished something, as far as is known.
	needed events.Seq
	// store is nil until it has been checked, and holds the log up to stored.
	store  *database
	stored events.Seq
	// fault is what keeps the writer back, and damage what a reader ran into.
	fault, damage error
	// progress is closed, and replaced, when any of these changes.
	progress chan struct{}
}

// batch is what the commits from after start up to end finished.
type batch struct {
	start     events.Seq
	end       journal.Position
	jobs      []projection.Record
	clusters  []projection.Tally
	dismissed []events.JobRange
	// settled are the outputs that were owed to jobs which had finished.
	settled []projection.OutputDebt
}

// add reports whether the commit changes what a query finds.
func (b *batch) add(applied *replica.Applied) (changes bool) {
	b.end = applied.End
	for i := range applied.Events {
		if e, ok := applied.Events[i].Data.(*events.JobDismissed); ok {
			b.dismissed, changes = append(b.dismissed, e.JobRange), true
		}
	}
	b.jobs = append(b.jobs, applied.Effects.Finished...)
	b.clusters = append(b.clusters, applied.Effects.Clusters...)
	b.settled = append(b.settled, applied.Effects.Settled...)
	return changes || len(applied.Effects.Finished)+len(applied.Effects.Settled) > 0
}

// take returns the batch, and leaves an empty one that follows it.
func (b *batch) take() batch {
	taken := *b
	*b = batch{start: b.end.Seq, end: b.end}
	return taken
}

// New starts to collect what the replica finishes. It does no I/O: see [History.Run].
func New(path string, j *store.Store, r *replica.Replica, logger *slog.Logger) *History {
	h := &History{
		path: path, journal: j, logger: logger,
		room: func(size int) bool { return store.DiskRoom(filepath.Dir(path), size) == store.RoomForAll },
		news: make(chan struct{}, 1), hurry: make(chan struct{}, 1), progress: make(chan struct{}),
	}
	from := r.Observe(h.observe)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending.start, h.needed = max(h.pending.start, from.Seq), max(h.needed, from.Seq)
	if h.pending.end.Seq == 0 {
		h.pending.end = from
	}
	return h
}

func (h *History) observe(applied *replica.Applied) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.pending.jobs) > maxRows {
		h.pending.take()
	}
	if h.pending.add(applied) {
		h.needed = applied.End.Seq
	}
	ring(h.news)
	if len(h.pending.jobs) >= batchRows {
		ring(h.hurry)
	}
}

func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// Lag returns how many events the cache is behind the last job that finished.
func (h *History) Lag() events.Seq {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.needed - min(h.stored, h.needed)
}

// change makes a change under the lock, and tells the readers that wait.
func (h *History) change(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	close(h.progress)
	h.progress = make(chan struct{})
}

// read runs a query on a store that has all that is finished by now. A store
// that turns out damaged is rebuilt, and asked again.
func (h *History) read(ctx context.Context, query func(context.Context, querier) error) error {
	h.mu.Lock()
	needed := h.needed
	h.mu.Unlock()
	deadline := time.Now().Add(patience)
	for {
		s, err := h.await(ctx, needed, deadline)
		if err != nil {
			return err
		}
		if err = s.view(ctx, query); ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || passing(err) || time.Now().After(deadline) {
			return err
		}
		h.change(func() {
			if h.store == s {
				h.store, h.stored, h.damage = nil, 0, err
			}
		})
		ring(h.news)
	}
}

func (h *History) await(ctx context.Context, needed events.Seq, deadline time.Time) (*database, error) {
	for {
		h.mu.Lock()
		s, stored, fault, progress := h.store, h.stored, h.fault, h.progress
		h.mu.Unlock()
		switch {
		case s != nil && stored >= needed:
			return s, nil
		case fault != nil:
			return nil, fmt.Errorf("%w: %w", ErrBehind, fault)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("%w: it is being rebuilt from the log, and has reached event %d of %d", ErrBehind, stored, needed)
		}
		ring(h.hurry)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-progress:
		case <-time.After(time.Until(deadline)):
		}
	}
}
