package store

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/internal/logformat"
)

const (
	// A follower is sent each message as it is stored. What it misses, by being
	// slow or cut off, it fetches: at the next message, or after this silence.
	followSilence = time.Second
	// followBuffer bounds the memory that a slow follower takes.
	followBuffer = 8 << 20
)

// reader hands the commits after a position to a function, in order.
type reader struct {
	*logformat.Assembler
	s         *Store
	each      func(*logformat.Commit) error
	following bool
	// misread says that the last error was of the messages, and not of each.
	misread bool
}

// Read calls each for the commits after from, up to the end that the log has
// when it is called. It stops at the first error, and returns it.
func (s *Store) Read(ctx context.Context, from logformat.Position, each func(*logformat.Commit) error) error {
	r := reader{Assembler: logformat.NewAssembler(from), s: s, each: each}
	return r.pastBadCopies(ctx, func() error {
		tail, err := s.tail(ctx)
		if err != nil {
			return err
		}
		if r.misread = tail < from.Message; r.misread {
			return logformat.Damaged(from.Seq, "the log ends before it")
		}
		return r.readTo(ctx, tail)
	})
}

// Follow calls each for the commits after from, as they come, until ctx ends
// or there is an error. It waits while NATS is away.
func (s *Store) Follow(ctx context.Context, from logformat.Position, each func(*logformat.Commit) error) error {
	live, err := s.nc.SubscribeSync(storedSubject)
	if err != nil {
		return err
	}
	defer live.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	if err := live.SetPendingLimits(-1, followBuffer); err != nil {
		return err
	}
	r := reader{Assembler: logformat.NewAssembler(from), s: s, each: each, following: true}
	return r.pastBadCopies(ctx, func() (err error) {
		for err = r.catchUp(ctx); err == nil; {
			err = r.await(ctx, live)
		}
		return err
	})
}

// await handles the next live message, or the lack of one.
func (r *reader) await(ctx context.Context, live *nats.Subscription) error {
	wait, cancel := context.WithTimeout(ctx, followSilence)
	msg, err := live.NextMsgWithContext(wait)
	cancel()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrSlowConsumer):
		return r.catchUp(ctx)
	case err != nil:
		return err
	}
	seq := sequence(msg)
	if seq < r.Next() {
		return nil
	}
	if err := r.readTo(ctx, seq-1); err != nil || r.Next() != seq {
		return err
	}
	return r.take(msg)
}

// catchUp fetches until a replica has no more, or none answers.
func (r *reader) catchUp(ctx context.Context) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		batch, err := r.s.fetch(attempt, r.Next(), fetchMessages)
		cancel()
		if err != nil && !transient(err) {
			return err
		}
		if len(batch) == 0 {
			return nil
		}
		if err := r.take(batch...); err != nil {
			return err
		}
	}
}

// readTo fetches up to the message last, which the stream is known to hold. If
// NATS stays away, a follower stops short, and goes on when it next hears.
func (r *reader) readTo(ctx context.Context, last uint64) error {
	for r.Next() <= last {
		batch, err := r.s.fetchSome(ctx, streamName, appendSubject, r.Next(), int(min(last-r.Next()+1, fetchMessages)))
		if r.following && transient(err) {
			return nil
		}
		if err == nil {
			err = r.take(batch...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) take(batch ...*nats.Msg) error {
	for _, msg := range batch {
		if r.misread = sequence(msg) != r.Next(); r.misread {
			return logformat.Damaged(r.End().Seq+1, "message %d is missing from the stream %s", r.Next(), streamName)
		}
		commit, err := r.Add(msg.Data)
		if r.misread = err != nil; commit != nil {
			r.s.saw(commit.End.Message)
			err = r.each(commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
