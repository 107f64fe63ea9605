// Package replica keeps a process's projection of the committed log.
//
// It follows the journal and shows whole commits only. Any number of readers
// share it under a lock, which they must hold briefly: agents learn of their
// work from it.
package replica

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// Replica is the state after the last commit that this process has seen.
type Replica struct {
	journal *store.Store
	log     *slog.Logger
	keeper  keeper
	known   known

	// taking orders the commits of Run and CatchUp.
	taking    sync.Mutex
	mu        sync.RWMutex
	state     *projection.State
	end       journal.Position
	observers []func(*Applied)
	head      atomic.Pointer[head]
}

// head is the newest commit, and a signal for the next.
type head struct {
	seq  events.Seq
	next chan struct{}
}

// Applied is one commit and what it brought about. State is valid only during
// the call that is given it; the rest may be kept.
type Applied struct {
	Events  []events.Event
	End     journal.Position
	State   *projection.State
	Effects projection.Effects
}

// Open returns a replica that has caught up with the log, from the newest
// snapshot that is sound. On the way it stores the snapshots that are missing.
func Open(ctx context.Context, j *store.Store, log *slog.Logger) (*Replica, error) {
	var r *Replica
	err := fromNearest(ctx, j, newest, log, func(state *projection.State, at journal.Position) error {
		r = &Replica{journal: j, log: log, state: state, end: at, keeper: newKeeper(at.Seq)}
		r.head.Store(&head{at.Seq, make(chan struct{})})
		return j.Read(ctx, at, func(commit *journal.Commit) error {
			if err := r.take(commit); err != nil {
				return err
			}
			if r.keeper.due(r.state) {
				r.save(ctx, r.state.Snapshot(), r.end)
			}
			return nil
		})
	})
	return r, err
}

// Run follows the log until ctx ends, or the log cannot be read.
func (r *Replica) Run(ctx context.Context) error {
	group, inner := errgroup.WithContext(ctx)
	group.Go(func() error { return r.journal.Follow(inner, r.position(), r.take) })
	group.Go(func() error { r.keep(inner); return nil })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// CatchUp returns once the replica has all that the log had when it was called.
func (r *Replica) CatchUp(ctx context.Context) error {
	return r.journal.Read(ctx, r.position(), r.take)
}

func (r *Replica) position() journal.Position {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.end
}

func (r *Replica) take(commit *journal.Commit) (err error) {
	r.taking.Lock()
	defer r.taking.Unlock()
	if commit.End.Seq <= r.Seq() {
		return nil
	}
	known := r.known.take(commit)
	if known.events == nil {
		if known.events, err = commit.Events(); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Shared = known.shared
	applied, err := apply(r.state, known.events, commit.End)
	if r.state.Shared = nil; err != nil {
		return err
	}
	r.end = commit.End
	for _, observe := range r.observers {
		observe(applied)
	}
	close(r.head.Swap(&head{commit.End.Seq, make(chan struct{})}).next)
	r.keeper.consider(r.state)
	return nil
}

func apply(state *projection.State, evs []events.Event, end journal.Position) (*Applied, error) {
	applied := &Applied{Events: evs, End: end, State: state}
	state.Effects = &applied.Effects
	for i := range evs {
		if err := state.Apply(&evs[i]); err != nil {
			return nil, err
		}
	}
	state.Effects = nil
	return applied, nil
}

// View calls read with the state, which stays as it is meanwhile. Calls must not nest.
func (r *Replica) View(read func(*projection.State)) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	read(r.state)
}

// Copy returns a snapshot, and the place in the log that it is of.
func (r *Replica) Copy() (*projection.Snapshot, journal.Position) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.state.Snapshot(), r.end
}

// Observe has each commit after the returned position passed to observe, in
// order and before any reader sees it. It runs under the lock, so it must not block.
func (r *Replica) Observe(observe func(*Applied)) journal.Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observers = append(r.observers, observe)
	return r.end
}

// Seq returns the last event that the replica has.
func (r *Replica) Seq() events.Seq { return r.head.Load().seq }

// Changed returns a channel that the next commit closes. Take it before
// looking at the state.
func (r *Replica) Changed() <-chan struct{} { return r.head.Load().next }

// Wait returns once the replica has an event.
func (r *Replica) Wait(ctx context.Context, seq events.Seq) error {
	for h := r.head.Load(); h.seq < seq; h = r.head.Load() {
		select {
		case <-h.next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
