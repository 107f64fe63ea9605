package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// batch is one commit's events, and the answers that wait for it.
type batch struct {
	events  []events.Event
	shared  projection.Shared
	answers []answer
}

type answer struct {
	reply bus.Reply
	send  func(bus.Reply)
}

func (b *batch) confirm() {
	for _, a := range b.answers {
		a.send(a.reply)
	}
}

func (b *batch) refuse(refusal *rules.Error) {
	for _, a := range b.answers {
		a.send(bus.Reply{Refusal: refusal})
	}
}

// committer stores batches, one at a time.
type committer struct {
	config  *Config
	writer  *store.Writer
	metrics *metrics
}

// run stores each batch, answers those who wait for it, and tells how it went.
func (c *committer) run(ctx context.Context, batches <-chan *batch, stored chan<- error) {
	for b := range batches {
		err := c.store(ctx, b.events, b.shared)
		stored <- err
		switch {
		case err == nil:
			b.confirm()
		case errors.Is(err, store.ErrFull):
			b.refuse(bus.NoRoom())
		default:
			b.refuse(bus.Unconfirmed())
		}
	}
}

func (c *committer) store(ctx context.Context, evs []events.Event, shared projection.Shared) error {
	for i := range evs {
		id, err := uuid.NewV7()
		if err != nil {
			return err
		}
		evs[i].ID = id
	}
	c.config.Replica.Expect(evs, shared)
	// A submission is refused. All else waits for room, so that leases go on being renewed.
	waits := func(err error) bool { return errors.Is(err, store.ErrFull) && !slices.ContainsFunc(evs, isSubmission) }
	return retry.While(ctx, roomPause, waits, func() error {
		began := time.Now()
		_, err := c.writer.Append(ctx, evs)
		if err == nil {
			c.metrics.commitEvents.Observe(float64(len(evs)))
			c.metrics.commitSeconds.Observe(time.Since(began).Seconds())
		}
		return err
	})
}

func isSubmission(e events.Event) bool { return e.Type == events.TypeJobSubmitted }
