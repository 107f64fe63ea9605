// Package retry has the settings that Roost's uses of cenkalti/backoff share:
// the context alone sets the time limit, and the error is the last attempt's.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// With calls try until it returns nil or a [backoff.Permanent] error, or ctx ends.
func With(ctx context.Context, pauses backoff.BackOff, try func() error) error {
	var last error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = try()
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if permanent, ok := errors.AsType[*backoff.PermanentError](last); ok {
		return permanent.Err
	}
	return last
}

// While calls try, with even pauses, for as long as its error may pass and ctx lasts.
func While(ctx context.Context, pause time.Duration, mayPass func(error) bool, try func() error) error {
	// Every commit comes this way, and one that succeeds at once allocates nothing.
	err := try()
	if err == nil || !mayPass(err) {
		return err
	}
	tried := true
	return With(ctx, backoff.NewConstantBackOff(pause), func() error {
		if tried {
			tried = false
		} else if err = try(); err != nil && !mayPass(err) {
			return backoff.Permanent(err)
		}
		return err
	})
}

// Always is the test for [While] under which any error may pass.
func Always(error) bool { return true }
