// Package store keeps a pool's log on NATS JetStream, in the format that
// docs/log-format.md describes.
//
// A commit is durable before anyone sees it, and is seen whole or not at all.
// Of writers that start from one position, at most one succeeds. A reader that
// meets a gap, a broken hash chain or a newer format stops with a
// [*logformat.DamageError]: it never skips. Snapshots are caches and the lease only
// elects: neither bears on safety.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The names that a pool takes in its NATS account.
const (
	streamName     = "ROOST_LOG"
	appendSubject  = "roost.log"
	storedSubject  = "roost.stored"
	leaseBucket    = "roost-leases"
	snapshotBucket = "roost-snapshots"
	fileBucket     = "roost-files"
)

const (
	// requestTimeout is how long one request may take before it is sent again.
	requestTimeout = 2 * time.Second
	retryPause     = 50 * time.Millisecond
	// patience is how long a call that must end waits for NATS to have a leader.
	patience = 12 * time.Second
	// noDuplicates is the shortest window in which NATS looks for repeated message
	// ids. The log has no use for one, and a restart reads all that is in it.
	noDuplicates = 100 * time.Millisecond
)

// Options describes the NATS that holds the log.
type Options struct {
	// Replicas is the number of servers that get a copy of what does not exist
	// yet. The default is 1.
	Replicas int
	// Room, if set, says what the disk has room for after so many more bytes.
	// NATS takes a failed write hard, so the store stops short of one.
	Room func(size int) Room
	// MayPack, if set, reports whether all who read the log know format 2.
	MayPack func() bool
	Guard
}

// Store is a pool's log, with its snapshots, leases and files. It is safe
// for concurrent use.
type Store struct {
	nc        *nats.Conn
	js        jetstream.JetStream
	opts      Options
	leases    jetstream.KeyValue
	snapshots *objects
	files     *objects
	// seen is the last message that this process has known the log to hold.
	seen atomic.Uint64
}

// Open creates the stream and the buckets, or checks those that exist. It
// waits, until ctx ends, for a NATS cluster to have a majority.
func Open(ctx context.Context, nc *nats.Conn, opts Options) (*Store, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	opts.Replicas = max(opts.Replicas, 1)
	if opts.Room == nil {
		opts.Room = func(int) Room { return RoomForAll }
	}
	s := &Store{nc: nc, js: js, opts: opts}
	for _, open := range []func(context.Context) error{s.openStream, s.openBuckets} {
		if err := insist(ctx, open); err != nil {
			return nil, fmt.Errorf("opening the log: %w", err)
		}
	}
	return s, nil
}

// Files returns the store of jobs' files, which are named by content hash. Its
// Put and Get hold little in memory, and take as long as they need. Put fails
// with [ErrFull] where there is no room.
func (s *Store) Files() Files { return s.files }

func (s *Store) openStream(ctx context.Context) error {
	stream, err := s.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:        streamName,
			Description: "The event log of a Roost pool",
			Subjects:    []string{appendSubject},
			Storage:     jetstream.FileStorage,
			Replicas:    s.opts.Replicas,
			Discard:     jetstream.DiscardNew,
			DenyDelete:  true,
			DenyPurge:   true,
			AllowDirect: true,
			Duplicates:  noDuplicates,
			RePublish:   &jetstream.RePublish{Source: appendSubject, Destination: storedSubject},
		})
	}
	if err != nil {
		return err
	}
	return checkStream(&stream.CachedInfo().Config)
}

// checkStream refuses a stream that could lose events or that cannot be followed.
func checkStream(c *jetstream.StreamConfig) error {
	for _, rule := range []struct {
		holds bool
		text  string
	}{
		{c.Storage == jetstream.FileStorage, "use file storage"},
		{c.PersistMode != jetstream.AsyncPersistMode, "store a message before it acknowledges it"},
		{c.Retention == jetstream.LimitsPolicy, "have the retention policy limits"},
		{c.DenyDelete && c.DenyPurge && !c.AllowRollup, "deny delete, purge and rollup"},
		{c.MaxAge == 0 && !c.AllowMsgTTL, "have no age limit"},
		{c.Discard == jetstream.DiscardNew && c.MaxMsgsPerSubject <= 0, "never discard old messages"},
		{c.AllowDirect, "allow direct gets"},
		{c.RePublish != nil && c.RePublish.Destination == storedSubject && !c.RePublish.HeadersOnly, "republish to " + storedSubject},
	} {
		if !rule.holds {
			return fmt.Errorf("the stream %s must %s", streamName, rule.text)
		}
	}
	return nil
}

func (s *Store) openBuckets(ctx context.Context) (err error) {
	if s.leases, err = s.openLeases(ctx); err != nil {
		return err
	}
	if s.snapshots, err = s.openObjects(ctx, snapshotBucket); err != nil {
		return err
	}
	s.files, err = s.openObjects(ctx, fileBucket)
	return err
}

// Room says what the disk has space for now.
func (s *Store) Room() Room { return s.opts.Room(0) }
