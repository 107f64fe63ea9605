// Package journal keeps a pool's log on NATS JetStream, in the format that
// docs/log-format.md describes.
//
// A commit is durable before anyone sees it, and is seen whole or not at all.
// Of writers that start from one position, at most one succeeds. A reader that
// meets a gap, a broken hash chain or a newer format stops with a
// [*DamageError]: it never skips. Snapshots are caches and the lease only
// elects: neither bears on safety.
package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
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
)

// Position is the end of a commit. The zero value is the start of the log.
type Position struct {
	// Seq is the commit's last event.
	Seq events.Seq
	// Message is the stream sequence of the commit's last part.
	Message uint64
	// Hash covers every event up to Seq.
	Hash events.Digest
}

// Options says how to create what does not exist yet.
type Options struct {
	// Replicas is the number of NATS servers that hold a copy. The default is 1.
	Replicas int
}

// Journal is a pool's log, with its snapshots, leases and files. It is safe
// for concurrent use.
type Journal struct {
	nc        *nats.Conn
	js        jetstream.JetStream
	leases    jetstream.KeyValue
	snapshots jetstream.ObjectStore
	files     jetstream.ObjectStore
}

// Open creates the stream and the buckets, or checks those that exist. It
// waits, until ctx ends, for a NATS cluster to have a majority.
func Open(ctx context.Context, nc *nats.Conn, opts Options) (*Journal, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	j := &Journal{nc: nc, js: js}
	replicas := max(opts.Replicas, 1)
	for _, open := range []func(context.Context, int) error{j.openStream, j.openLeases, j.openSnapshots, j.openFiles} {
		if err := retry(ctx, func(ctx context.Context) error { return open(ctx, replicas) }); err != nil {
			return nil, fmt.Errorf("opening the log: %w", err)
		}
	}
	return j, nil
}

// Files returns the store of jobs' files, which are named by content hash.
func (j *Journal) Files() jetstream.ObjectStore { return j.files }

func (j *Journal) openStream(ctx context.Context, replicas int) error {
	stream, err := j.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = j.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:        streamName,
			Description: "The event log of a Roost pool",
			Subjects:    []string{appendSubject},
			Storage:     jetstream.FileStorage,
			Replicas:    replicas,
			Discard:     jetstream.DiscardNew,
			DenyDelete:  true,
			DenyPurge:   true,
			AllowDirect: true,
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

func (j *Journal) openLeases(ctx context.Context, replicas int) (err error) {
	// One server keeps leases in memory, so that an idle pool leaves its disk
	// alone. A group in memory could not elect after a majority has restarted.
	storage := jetstream.FileStorage
	if replicas == 1 {
		storage = jetstream.MemoryStorage
	}
	if j.leases, err = j.js.KeyValue(ctx, leaseBucket); errors.Is(err, jetstream.ErrBucketNotFound) {
		j.leases, err = j.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: leaseBucket, Storage: storage, Replicas: replicas})
	}
	return err
}

func (j *Journal) openSnapshots(ctx context.Context, replicas int) (err error) {
	j.snapshots, err = j.openObjects(ctx, snapshotBucket, replicas)
	return err
}

func (j *Journal) openFiles(ctx context.Context, replicas int) (err error) {
	j.files, err = j.openObjects(ctx, fileBucket, replicas)
	return err
}

func (j *Journal) openObjects(ctx context.Context, bucket string, replicas int) (jetstream.ObjectStore, error) {
	store, err := j.js.ObjectStore(ctx, bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return j.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Replicas: replicas})
	}
	return store, err
}
