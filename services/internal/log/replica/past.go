package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const newest = events.Seq(math.MaxUint64)

var errReached = errors.New("reached the event")

// At returns a private state after an event, or after the last if the log is shorter.
func At(ctx context.Context, j *store.Store, seq events.Seq) (*projection.State, error) {
	var result *projection.State
	err := fromNearest(ctx, j, seq, slog.Default(), func(state *projection.State, at journal.Position) error {
		if result = state; at.Seq == seq {
			return nil
		}
		err := j.Read(ctx, at, func(commit *journal.Commit) error {
			evs, err := commit.Events()
			for i := 0; err == nil && i < len(evs); i++ {
				if err = state.Apply(&evs[i]); err == nil && state.Seq == seq {
					return errReached
				}
			}
			return err
		})
		if errors.Is(err, errReached) {
			return nil
		}
		return err
	})
	return result, err
}

// Replay calls each for the commits that end after an event, to the end of the
// log, with a private state.
func Replay(ctx context.Context, j *store.Store, after events.Seq, each func(*Applied) error) error {
	return fromNearest(ctx, j, after, slog.Default(), func(state *projection.State, at journal.Position) error {
		return j.Read(ctx, at, func(commit *journal.Commit) error {
			evs, err := commit.Events()
			if err != nil {
				return err
			}
			applied, err := apply(state, evs, commit.End)
			if err != nil || commit.End.Seq <= after {
				return err
			}
			return each(applied)
		})
	})
}

// fromNearest calls replay with the newest snapshot at or before an event, or
// with an empty state. It passes over a snapshot that cannot be read, or that
// the log does not go on from.
func fromNearest(ctx context.Context, j *store.Store, seq events.Seq, log *slog.Logger,
	replay func(*projection.State, journal.Position) error,
) error {
	positions, err := j.Snapshots(ctx)
	if err != nil {
		log.Warn("cannot list the snapshots, so the whole log is replayed", "error", err)
	}
	for _, at := range slices.Backward(positions) {
		if at.Seq > seq {
			continue
		}
		state, err := restore(ctx, j, at)
		if err == nil {
			err = replay(state, at)
			if damage, ok := errors.AsType[*journal.DamageError](err); !ok || damage.Seq > at.Seq+1 {
				return err
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		log.Warn("passing over a snapshot", "seq", at.Seq, "error", err)
	}
	return replay(projection.New(), journal.Position{})
}

func restore(ctx context.Context, j *store.Store, at journal.Position) (*projection.State, error) {
	stored, err := j.OpenSnapshot(ctx, at)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	state, err := projection.Restore(stored)
	if err == nil && state.Seq != at.Seq {
		return nil, fmt.Errorf("it holds the state after event %d", state.Seq)
	}
	return state, err
}
