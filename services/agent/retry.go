package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/roost-sched/roost/internal/transport"
)

// oneRound has the client try each server once, and leave the pauses to a retrier.
const oneRound = time.Nanosecond

// retrier paces the attempts of one loop, and logs an outage once.
type retrier struct {
	log  *slog.Logger
	what string
	// quiet leaves it to another loop to log that the pool is out of reach.
	quiet bool
	// since is when the failures began, and zero after a success.
	since  time.Time
	pauses backoff.ExponentialBackOff
	logged string
}

// pause waits after a failure: briefly while a restart or an election could be
// the cause, and longer as it goes on. It reports false if ctx ends.
func (r *retrier) pause(ctx context.Context, err error) bool {
	const (
		shortest, brief, longest = 15 * time.Millisecond, 200 * time.Millisecond, 2 * time.Second
		hiccup, outage           = time.Second, time.Minute
	)
	if r.since.IsZero() {
		r.since = time.Now()
		r.pauses = backoff.ExponentialBackOff{InitialInterval: shortest, MaxInterval: brief, Multiplier: 1.5, RandomizationFactor: 0.3}
	}
	lasted := time.Since(r.since)
	if ctx.Err() == nil && err.Error() != r.logged && (lasted > hiccup && !r.quiet || !transport.Temporary(err)) {
		r.logged = err.Error()
		r.log.Warn("cannot "+r.what+", and will keep trying", "error", err)
	}
	if lasted > outage {
		r.pauses.MaxInterval = min(lasted/100, longest)
	}
	return transport.Sleep(ctx, r.pauses.NextBackOff()) == nil
}

func (r *retrier) succeeded() {
	if r.logged != "" {
		r.log.Info("can " + r.what + " again")
	}
	r.since, r.logged = time.Time{}, ""
}
