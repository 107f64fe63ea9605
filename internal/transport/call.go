package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// DefaultPatience outlasts an election or a server's restart.
const DefaultPatience = 9 * time.Second

// JSON makes a call and decodes its answer into answer, unless that is nil.
func (c *Client) JSON(ctx context.Context, r Request, answer any) error {
	return c.call(ctx, &r, func(response *http.Response) error {
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil || answer == nil {
			return err
		}
		if err := json.Unmarshal(text, answer); err != nil {
			return fmt.Errorf("the answer to %s is not one of Roost's: %w", r.Path, err)
		}
		return nil
	})
}

// Stream makes a call and returns its 2xx answer, whose body the caller closes.
// If the server dies or falls silent, a read fails with an [*UnreachableError].
func (c *Client) Stream(ctx context.Context, r Request) (*http.Response, error) {
	var answer *http.Response
	err := c.call(ctx, &r, func(response *http.Response) error {
		answer = response
		return nil
	})
	return answer, err
}

// call tries each server in turn, and pauses between rounds. A pool that this
// client has never reached gets one round: most likely it is not running.
func (c *Client) call(ctx context.Context, r *Request, take func(*http.Response) error) error {
	if err := r.Encode(); err != nil {
		return err
	}
	if r.Patience == 0 {
		r.Patience = DefaultPatience
	}
	deadline := time.Now().Add(r.Patience)
	var pauses Backoff
	var failed failures
	for {
		again, atLeast := c.round(ctx, r, take, &failed)
		pause := max(pauses.Next(), atLeast)
		if !again || !c.reached.Load() || time.Until(deadline) < pause || Sleep(ctx, pause) != nil {
			return failed.result(ctx)
		}
	}
}

// round gives each server one attempt, and reports whether to try again, and after how long.
func (c *Client) round(ctx context.Context, r *Request, take func(*http.Response) error, failed *failures) (bool, time.Duration) {
	var pause time.Duration
	s := c.current.Load()
	for range c.servers {
		got, err := c.attempt(ctx, s, r, take)
		if got.connected {
			c.reached.Store(true)
		}
		if ctx.Err() != nil && err != nil {
			return false, 0
		}
		if !Temporary(err) {
			if got.connected {
				c.current.Store(s)
			}
			*failed = failures{final: true, last: err}
			return false, 0
		}
		busy := Status(err) == http.StatusTooManyRequests
		failed.add(err, got.connected && !busy && r.changes())
		pause = max(pause, got.retryAfter)
		if busy {
			// Every server leads to the same controller.
			break
		}
		c.leave(s)
		if got.connected && !r.repeatable() {
			return false, 0
		}
		s = s.next
	}
	return true, pause
}

// failures keeps what is worth telling of a call's attempts.
type failures struct {
	last error
	// final says that last is the call's answer, whatever became of its context.
	final     bool
	uncertain bool
}

func (f *failures) add(err error, uncertain bool) {
	f.uncertain = f.uncertain || uncertain
	// What a live server said tells more than that another is down.
	if Status(err) != 0 || Status(f.last) == 0 {
		f.last = err
	}
}

func (f *failures) result(ctx context.Context) error {
	if unreachable, ok := errors.AsType[*UnreachableError](f.last); ok {
		unreachable.Uncertain = f.uncertain
	}
	switch {
	case f.final || ctx.Err() == nil:
		return f.last
	case f.last == nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("%w (%w)", f.last, context.Cause(ctx))
	}
}

// Pauses are for calls to the pool. They grow to about a second, and are random
// so that clients spread out.
func Pauses() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 40 * time.Millisecond, MaxInterval: 750 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.3}
}

// Backoff is [Pauses] with a zero value that is ready.
type Backoff struct{ pauses *backoff.ExponentialBackOff }

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	if b.pauses == nil {
		b.pauses = Pauses()
	}
	return b.pauses.NextBackOff()
}

// Sleep waits, or returns the context's error if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
