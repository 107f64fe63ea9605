package broker

import (
	"context"
	"errors"
	"time"

	"github.com/roost-sched/roost/services/internal/log/broker/natsdir"
)

const (
	// scrubSubject asks every server to look at its files.
	scrubSubject = "roost.scrub"
	scrubEvery   = time.Minute
	// A scrub rests for so many times as long as it took: when due, and when asked for.
	scrubRest, askedScrubRest = 200, 5
)

// keepScrubbing looks for damage while NATS runs: now and then, and when a
// reader or NATS meets something odd. A copy that is bad must not feed another.
func (n *node) keepScrubbing(ctx context.Context) {
	for took := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-n.suspected:
		case <-time.After(max(scrubEvery, scrubRest*took)):
		}
		began := time.Now()
		n.scrub(ctx)
		took = time.Since(began)
		select {
		case <-ctx.Done():
		case <-time.After(max(restartPause, askedScrubRest*took)):
		}
	}
}

func (n *node) scrub(ctx context.Context) {
	s := n.server.Load()
	if s == nil || !s.JetStreamEnabled() {
		return
	}
	settled := n.current() == nil
	found := n.dir.Scrub(ctx, settled)
	if found == nil && settled {
		n.dropDamagedCopy()
	}
	// What only seems wrong because NATS was changing it does not seem so for long.
	for range 2 {
		if !isDamage(found) {
			return
		}
		time.Sleep(groupMarksEvery)
		was := found
		if found = n.dir.Scrub(ctx, settled); !samePlace(was, found) {
			return
		}
	}
	if n.server.Load() == s {
		n.log.Error("this server's files look damaged, so NATS stops for a check", "damage", found)
		offer(n.damaged, struct{}{})
	}
}

func samePlace(a, b error) bool {
	first, _ := errors.AsType[*natsdir.Damage](a)
	second, _ := errors.AsType[*natsdir.Damage](b)
	return first != nil && second != nil && first.Path == second.Path
}

// Watch returns the damage that a server on its own finds while it runs, or nil when ctx ends.
func (b *Broker) Watch(ctx context.Context) error {
	var broken <-chan error
	if b.node != nil {
		broken = b.node.broken
	}
	select {
	case err := <-broken:
		return err
	case <-ctx.Done():
		return nil
	}
}
