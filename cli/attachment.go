package cli

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/roost-sched/roost/cli/internal/terminal"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// attachment is a command's connection to its interactive job. A nil one has none.
type attachment struct {
	cancel   context.CancelFunc
	finished chan struct{}
	err      error
}

func (s *session) attach(ctx context.Context, id events.JobID, tty bool) *attachment {
	a := &attachment{finished: make(chan struct{})}
	ctx, a.cancel = context.WithCancel(ctx)
	go func() {
		defer close(a.finished)
		_, a.err = terminal.Local{Stdin: os.Stdin, Stdout: s.stdout, Stderr: s.stderr}.Lend(tty, func(streams sdk.Streams) (events.Exit, error) {
			return s.client.Attach(ctx, id, streams)
		})
	}()
	return a
}

func (a *attachment) done() <-chan struct{} {
	if a == nil {
		return nil
	}
	return a.finished
}

// stop ends the connection, and returns what made it fail, unless the job's events will tell that.
func (a *attachment) stop() error {
	if a == nil {
		return nil
	}
	a.cancel()
	if <-a.finished; errors.Is(a.err, context.Canceled) || errors.Is(a.err, sdk.ErrConflict) {
		return nil
	}
	return a.err
}

// detached returns the result of a command that has lost its interactive job.
func (f *foreground) detached(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return interrupted(syscall.SIGPIPE)
	}
	return f.notRun(err)
}
