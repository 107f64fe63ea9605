package replica

import (
	"context"
	"sync/atomic"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// snapshotEvery is the least number of events between snapshots. A large state
// gets them less often, so that they never cost more than the log itself.
const snapshotEvery = 50_000

// keeper says when a snapshot should be stored.
type keeper struct {
	on   *atomic.Bool
	last *atomic.Uint64
	wake chan struct{}
}

func newKeeper(last events.Seq) keeper {
	k := keeper{new(atomic.Bool), new(atomic.Uint64), make(chan struct{}, 1)}
	k.last.Store(uint64(last))
	return k
}

// KeepSnapshots says whether this replica is the one that stores snapshots.
func (r *Replica) KeepSnapshots(on bool) { r.keeper.on.Store(on) }

func (k *keeper) due(state *projection.State) bool {
	return uint64(state.Seq)-k.last.Load() >= uint64(max(snapshotEvery, 2*state.Size()))
}

func (k *keeper) consider(state *projection.State) {
	if k.on.Load() && k.due(state) {
		k.last.Store(uint64(state.Seq))
		select {
		case k.wake <- struct{}{}:
		default:
		}
	}
}

func (r *Replica) keep(ctx context.Context) {
	for {
		select {
		case <-r.keeper.wake:
			snapshot, at := r.Copy()
			r.save(ctx, snapshot, at)
		case <-ctx.Done():
			return
		}
	}
}

func (r *Replica) save(ctx context.Context, snapshot *projection.Snapshot, at journal.Position) {
	r.keeper.last.Store(uint64(at.Seq))
	if err := r.journal.SaveSnapshot(ctx, at, snapshot.Write); err != nil && ctx.Err() == nil {
		r.log.Warn("cannot store a snapshot, so the next start will replay more of the log", "seq", at.Seq, "error", err)
	}
}
