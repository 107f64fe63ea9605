package store

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/internal/retry"
)

// The streams in which NATS keeps a pool, and the subject of the log's messages.
const (
	LogStream      = streamName
	LogSubject     = appendSubject
	FileStream     = "OBJ_" + fileBucket
	SnapshotStream = "OBJ_" + snapshotBucket
	LeaseStream    = "KV_" + leaseBucket
)

// Streams lists a pool's streams.
func Streams() []string { return []string{LogStream, FileStream, SnapshotStream, LeaseStream} }

const (
	// doubtAfter is how long a message that is stored may fail to come before a copy is suspected.
	doubtAfter = 500 * time.Millisecond
	// mendPatience is how long a server may take to find its copy damaged, and stop serving it.
	mendPatience = 30 * time.Second
)

// Guard is told what it takes to find damage to NATS's files. Any field may be nil.
type Guard struct {
	// Stored is told of a message that NATS has acknowledged, before anyone else is.
	Stored func(stream string, seq uint64)
	// Purging is called before chunks are deleted, and done afterwards.
	Purging func() (done func())
	// Suspect is told that a server has answered as if its copy were damaged.
	Suspect func()
}

func (g *Guard) stored(ack *jetstream.PubAck) {
	if g.Stored != nil && ack != nil && ack.Stream != SnapshotStream {
		g.Stored(ack.Stream, ack.Sequence)
	}
}

func (g *Guard) purging() (done func()) {
	if g.Purging == nil {
		return func() {}
	}
	return g.Purging()
}

func (g *Guard) suspect() {
	if g.Suspect != nil {
		g.Suspect()
	}
}

// Delete purges the object's chunks too.
func (o *objects) Delete(ctx context.Context, name string) error {
	defer o.s.opts.purging()()
	return o.ObjectStore.Delete(ctx, name)
}

// saw need not keep the highest of two calls at once: any lower bound is right.
func (s *Store) saw(message uint64) {
	if message > s.seen.Load() {
		s.seen.Store(message)
	}
}

// awaitStored is retryBriefly for a request for messages that the stream is known to hold.
func (s *Store) awaitStored(ctx context.Context, request func(context.Context) error) error {
	began := time.Now()
	return retryBriefly(ctx, func(ctx context.Context) error {
		err := request(ctx)
		if errors.Is(err, errNotYet) && time.Since(began) > doubtAfter {
			s.opts.suspect()
			began = time.Now()
		}
		return err
	})
}

// pastBadCopies repeats a read that met damage in the messages themselves. Any
// replica may have answered, and one bad copy of three is no damage to the log.
func (r *reader) pastBadCopies(ctx context.Context, read func() error) error {
	var since time.Time
	var at logformat.Position
	return retry.While(ctx, retryPause, func(error) bool {
		if !r.misread {
			return false
		}
		r.s.opts.suspect()
		if since.IsZero() || r.End() != at {
			since, at = time.Now(), r.End()
		}
		r.Assembler, r.misread = logformat.NewAssembler(at), false
		return r.s.opts.Replicas > 1 && time.Since(since) < mendPatience
	}, read)
}
