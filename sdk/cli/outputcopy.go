package cli

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// outputCopy copies a job's two streams to the console's. A nil one copies nothing.
type outputCopy struct {
	cancel   context.CancelFunc
	finished chan struct{}
	err      error
}

func startOutputCopy(ctx context.Context, s *session, id events.JobID) *outputCopy {
	c := &outputCopy{finished: make(chan struct{})}
	ctx, c.cancel = context.WithCancel(ctx)
	streams, ctx := errgroup.WithContext(ctx)
	streams.Go(func() error {
		_, err := s.client.Output(ctx, id, s.stdout, sdk.OutputOptions{Follow: true})
		return err
	})
	streams.Go(func() error {
		_, err := s.client.Output(ctx, id, s.stderr, sdk.OutputOptions{Follow: true, Stderr: true})
		return err
	})
	go func() {
		defer close(c.finished)
		c.err = streams.Wait()
	}()
	return c
}

func (c *outputCopy) done() <-chan struct{} {
	if c == nil {
		return nil
	}
	return c.finished
}

// linger lets the last words of a job that was stopped arrive.
func (c *outputCopy) linger() {
	if c == nil {
		return
	}
	select {
	case <-c.finished:
	case <-time.After(300 * time.Millisecond):
	}
}

// stop ends the copy, and returns what made it fail before that.
func (c *outputCopy) stop() error {
	if c == nil {
		return nil
	}
	c.cancel()
	<-c.finished
	if errors.Is(c.err, context.Canceled) {
		return nil
	}
	return c.err
}
