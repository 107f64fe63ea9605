package history

import (
	"context"
	"errors"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

var (
	errOtherLog = errors.New("it is of another log")
	errCaughtUp = errors.New("caught up")
)

// logError is a failure to read the log, which says nothing about the cache.
type logError struct{ error }

// Run writes the cache until ctx ends. It never fails: a server without its
// history still schedules, and reads of finished jobs say what is wrong.
func (h *History) Run(ctx context.Context) {
	w := writer{History: h}
	defer w.close()
	for ctx.Err() == nil {
		err := w.step(ctx)
		if ctx.Err() != nil {
			break
		}
		w.report(err)
		if err != nil {
			await(ctx, nil, time.After(retryPause))
			continue
		}
		await(ctx, h.news, nil)
		await(ctx, h.hurry, time.After(gatherTime))
	}
}

func await(ctx context.Context, bell <-chan struct{}, timeout <-chan time.Time) {
	select {
	case <-ctx.Done():
	case <-bell:
	case <-timeout:
	}
}

// writer is the one goroutine that changes the database.
type writer struct {
	*History
	db *database
	// at is the end of what db holds.
	at events.Seq
	// taken is the last batch that was pending. It stays until it is stored.
	taken batch
}

// step stores all that is pending, in a new database if the old is of no use.
func (w *writer) step(ctx context.Context) error {
	var err error
	w.change(func() { err, w.damage = w.damage, nil })
	if err == nil {
		err = w.update(ctx)
	}
	if errors.Is(err, errLost) {
		w.drop()
	}
	if _, ofLog := errors.AsType[logError](err); err == nil || ofLog || passing(err) || ctx.Err() != nil {
		return err
	}
	w.logger.Warn("rebuilding the history of finished jobs", "file", w.path, "cause", err)
	w.drop()
	if err := removeStore(w.path); err != nil {
		return err
	}
	return w.update(ctx)
}

// drop closes the database, for the next update to open it again.
func (w *writer) drop() {
	w.change(func() { w.store, w.stored = nil, 0 })
	if w.db != nil {
		w.db.close()
		w.db = nil
	}
}

func (w *writer) report(err error) {
	w.change(func() {
		if err != nil && w.fault == nil {
			w.logger.Warn("the history of finished jobs cannot be written", "file", w.path, "error", err)
		}
		w.fault = err
	})
}

func (w *writer) update(ctx context.Context) error {
	if w.db == nil {
		if err := w.open(ctx); err != nil {
			return err
		}
	}
	if err := w.flush(ctx); err != nil {
		return err
	}
	w.change(func() { w.taken = w.pending.take() })
	return w.flush(ctx)
}

// flush stores the taken batch, and first whatever is missing before it.
func (w *writer) flush(ctx context.Context) error {
	if w.at < w.taken.start {
		if err := w.replay(ctx, w.taken.start); err != nil {
			return err
		}
	}
	if err := w.write(ctx, &w.taken); err != nil {
		return err
	}
	w.taken = batch{}
	return nil
}

func (w *writer) open(ctx context.Context) error {
	db, at, err := openStore(ctx, w.path, w.room)
	if err != nil {
		return err
	}
	if at != (journal.Position{}) {
		var found journal.Position
		if found, err = w.journal.Seek(ctx, at.Seq); err != nil {
			err = logError{err}
		} else if found != at {
			err = errOtherLog
		}
	}
	if err != nil {
		db.close()
		return err
	}
	w.db, w.at = db, at.Seq
	w.change(func() { w.store, w.stored = db, at.Seq })
	return nil
}

// replay reads from the log what finished up to an event.
func (w *writer) replay(ctx context.Context, until events.Seq) error {
	var next batch
	var failure error
	err := replica.Replay(ctx, w.journal, w.at, func(applied *replica.Applied) error {
		next.add(applied)
		if len(next.jobs) >= batchRows || next.end.Seq >= until {
			full := next.take()
			failure = w.write(ctx, &full)
		}
		if failure != nil || w.at >= until {
			return errCaughtUp
		}
		return nil
	})
	if errors.Is(err, errCaughtUp) {
		return failure
	}
	return logError{errors.Join(errors.New("the log could not be replayed"), err)}
}

// write stores a batch. Rows are keyed by job, so one may overlap what is stored.
func (w *writer) write(ctx context.Context, b *batch) error {
	if b.end.Seq <= w.at {
		return nil
	}
	if err := w.db.write(ctx, b); err != nil {
		return err
	}
	w.at = b.end.Seq
	w.change(func() {
		if w.store != nil {
			w.stored, w.fault = w.at, nil
		}
	})
	return nil
}

// close stores the last batch, which saves the next start a replay.
func (w *writer) close() {
	var last batch
	w.change(func() {
		last = w.pending.take()
		w.store, w.fault = nil, errors.New("the server is stopping")
	})
	if w.db == nil {
		return
	}
	if w.at >= last.start {
		_ = w.write(context.Background(), &last) // The log has it all.
	}
	w.db.close()
}
