package cli

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// outputCopy copies the two streams of one attempt. A nil one copies nothing.
type outputCopy struct {
	cancel   context.CancelFunc
	finished chan struct{}
	err      error
}

func startOutputCopy(ctx context.Context, client *sdk.Client, id events.JobID, attempt int, stdout, stderr io.Writer) *outputCopy {
	c := &outputCopy{finished: make(chan struct{})}
	ctx, c.cancel = context.WithCancel(ctx)
	streams, ctx := errgroup.WithContext(ctx)
	streams.Go(func() error {
		_, err := client.Output(ctx, id, stdout, sdk.OutputOptions{Attempt: attempt, Follow: true})
		return err
	})
	streams.Go(func() error {
		_, err := client.Output(ctx, id, stderr, sdk.OutputOptions{Attempt: attempt, Follow: true, Stderr: true})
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
