package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/retry"
)

// No clocks are compared: a holder counts from before it renewed, and a
// candidate from after it saw the renewal.
const (
	leaseLength   = 4 * time.Second
	leaseRenewal  = 500 * time.Millisecond
	campaignPause = 200 * time.Millisecond
)

var errTaken = errors.New("another process holds the office")

// Term is the time for which a process holds an office.
type Term struct {
	s      *Store
	office string
	// lease is the value in the bucket: the subject that presence listens on, a
	// space, and the holder's name. An empty value is a vacant office.
	lease    string
	presence *nats.Subscription
	revision uint64

	expires atomic.Pointer[time.Time]
	resign  context.CancelFunc
	done    chan struct{}
}

func (s *Store) openLeases(ctx context.Context) (jetstream.KeyValue, error) {
	// One server keeps leases in memory, so that an idle pool leaves its disk
	// alone. A group in memory could not elect after a majority has restarted.
	storage := jetstream.FileStorage
	if s.opts.Replicas == 1 {
		storage = jetstream.MemoryStorage
	}
	leases, err := s.js.KeyValue(ctx, leaseBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return s.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: leaseBucket, Storage: storage, Replicas: s.opts.Replicas})
	}
	return leases, err
}

// Campaign blocks until this process holds the office. The term lasts until
// the lease is lost, ctx ends, or it is resigned. A process that has the name
// of a holder that is gone takes over at once.
func (s *Store) Campaign(ctx context.Context, office, name string) (*Term, error) {
	presence, err := s.nc.Subscribe(s.nc.NewInbox(), func(msg *nats.Msg) { _ = msg.Respond(nil) })
	if err != nil {
		return nil, err
	}
	t := &Term{s: s, office: office, lease: presence.Subject + " " + name, presence: presence, done: make(chan struct{})}
	var seen sighting
	mayPass := func(err error) bool { return errors.Is(err, errTaken) || transient(err) || errorCode(err) != 0 }
	if err := retry.While(ctx, campaignPause, mayPass, func() error { return t.stand(ctx, &seen) }); err != nil {
		_ = presence.Unsubscribe()
		return nil, cmp.Or(ctx.Err(), err)
	}
	ctx, t.resign = context.WithCancel(ctx)
	go t.hold(ctx)
	return t, nil
}

// Done is closed when the term has ended.
func (t *Term) Done() <-chan struct{} { return t.done }

// Valid is false once the lease may have lapsed, by this process's clock. After
// a pause of the process, it knows so before Done does.
func (t *Term) Valid() bool { return time.Now().Before(*t.expires.Load()) }

// Resign ends the term and lets the next candidate in at once.
func (t *Term) Resign() {
	t.resign()
	<-t.done
}

// sighting is the newest lease that a candidate has seen, and since when.
type sighting struct {
	lease    string
	revision uint64
	since    time.Time
}

// stand tries once to take the office.
func (t *Term) stand(ctx context.Context, seen *sighting) error {
	ctx, cancel := context.WithTimeout(ctx, 2*leaseRenewal)
	defer cancel()
	lease, revision, err := t.look(ctx)
	if err != nil {
		return err
	}
	if lease != seen.lease || revision > seen.revision {
		*seen = sighting{lease, revision, time.Now()}
	}
	if lease != "" && lease != t.lease && time.Since(seen.since) < leaseLength && !t.succeeds(ctx, lease) {
		return errTaken
	}
	t.revision = revision
	return t.write(ctx)
}

func (t *Term) look(ctx context.Context) (lease string, revision uint64, err error) {
	entry, err := t.s.leases.Get(ctx, t.office)
	if errors.Is(err, nats.ErrNoResponders) && t.s.opts.Replicas == 1 {
		_, _ = t.s.openLeases(ctx) // A restart takes a bucket in memory with it.
	}
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return "", 0, nil
	}
	if err != nil {
		return "", 0, err
	}
	return string(entry.Value()), entry.Revision(), nil
}

// succeeds reports whether a lease is that of an earlier run under this name.
func (t *Term) succeeds(ctx context.Context, lease string) bool {
	subject, name, _ := strings.Cut(lease, " ")
	if t.lease != t.presence.Subject+" "+name {
		return false
	}
	_, err := t.s.nc.RequestWithContext(ctx, subject, nil)
	return errors.Is(err, nats.ErrNoResponders)
}

func (t *Term) write(ctx context.Context) error {
	expires := time.Now().Add(leaseLength)
	revision, err := t.s.leases.Update(ctx, t.office, []byte(t.lease), t.revision)
	if err == nil {
		t.revision = revision
		t.expires.Store(&expires)
	}
	return err
}

// hold renews the lease until the term ends.
func (t *Term) hold(ctx context.Context) {
	defer close(t.done)
	for wait := leaseRenewal; pause(ctx, wait) == nil && t.Valid(); {
		wait = leaseRenewal
		if t.renew(ctx) != nil {
			wait = retryPause
		}
	}
	t.expires.Store(new(time.Time))
	_ = t.presence.Unsubscribe()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewal)
	defer cancel()
	_, _ = t.s.leases.Update(ctx, t.office, nil, t.revision) // Failing that, the lease lapses.
}

func (t *Term) renew(ctx context.Context) error {
	// Resigning waits for the answer, which has the revision that it needs.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(2*leaseRenewal, time.Until(*t.expires.Load())))
	defer cancel()
	err := t.write(ctx)
	if err == nil {
		return nil
	}
	// A renewal that timed out may have been stored all the same, and a single
	// NATS server forgets its leases when it restarts.
	if lease, revision, err := t.look(ctx); err == nil && (lease == t.lease || revision == 0) {
		t.revision = revision
	}
	return err
}
