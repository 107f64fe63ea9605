package sdk

import (
	"context"
	"time"

	"github.com/roost-sched/roost/internal/transport"
)

// outage decides whether a call that waits or follows goes on after a failure.
type outage struct {
	client *Client
	// endless waits out an outage of any length, once the call has worked.
	endless bool

	worked  bool
	since   time.Time
	warned  bool
	backoff transport.Backoff
}

// over notes that the call made progress.
func (o *outage) over() { *o = outage{client: o.client, endless: o.endless, worked: true} }

// endure pauses and returns nil if the call should be made again. Otherwise it
// returns the error to report.
func (o *outage) endure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !transport.Temporary(err) || !o.worked {
		return typed(err)
	}
	if o.since.IsZero() {
		o.since = time.Now()
	} else if time.Since(o.since) > transport.DefaultPatience/2 && !o.warned {
		if !o.endless {
			return typed(err)
		}
		o.warned = true
		o.client.logger.WarnContext(ctx, "waiting for the pool to return", "cause", err)
	}
	if transport.Sleep(ctx, o.backoff.Next()) != nil {
		return context.Cause(ctx)
	}
	return nil
}
