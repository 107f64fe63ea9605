package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
	"github.com/roost-sched/roost/sdk/internal/submission"
)

const (
	// exitNotRun is the status with which env(1) and timeout(1) report their own failure.
	exitNotRun = 125
	// explainAfter is how long a job may wait before its user is told why.
	explainAfter = 2 * time.Second
)

// foreground is a job that lives no longer than the command that shows it.
type foreground struct {
	*session
	// patient waits for a job that the pool as it is can never run.
	patient bool

	id      events.JobID
	started bool
	ended   bool
	output  *outputCopy
	explain <-chan time.Time
}

func (f *foreground) run(ctx context.Context, spec *api.JobSpec) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	// A closed pipe must be an error that removes the job, not the end of this process.
	signal.Ignore(syscall.SIGPIPE)

	before, err := f.client.Seq(ctx)
	if err != nil {
		return err
	}
	// A submission that was cut short could leave a job that nobody removes.
	steady := context.WithoutCancel(ctx)
	var hopeless bool
	submitted, err := submission.Submit(steady, f.client, api.ClusterSpec{Common: *spec, Jobs: []api.JobSpec{{Count: 1}}}, submission.Options{
		Warn: func(why api.Why) { hopeless = true; f.console.explain(f.stderr, "", why) },
	})
	if err != nil {
		return err
	}
	f.id = submitted.First
	if !hopeless {
		f.explain = time.After(explainAfter)
	}
	if err = (&exitError{exitNotRun, "the job cannot run; --wait keeps it queued until the pool changes"}); !hopeless || f.patient {
		err = f.attend(ctx, before, signals)
	}
	// A second Ctrl-C need not wait for a pool that does not answer.
	steady, stop := signal.NotifyContext(steady, syscall.SIGINT)
	defer stop()
	f.remove(steady)
	return err
}

// attend shows the job until it ends or is given up, and returns the command's result.
func (f *foreground) attend(ctx context.Context, after events.Seq, signals <-chan os.Signal) error {
	feed := startFeed(ctx, f.client, sdk.EventFilter{After: after, Job: f.id.Target()})
	defer feed.stop()
	defer func() { _ = f.output.stop() }()
	var result error
	for !f.ended || f.output != nil {
		select {
		case received := <-signals:
			return interrupted(received)
		case <-f.explain:
			if why, err := f.client.Why(ctx, f.id); err == nil && why.Reason != api.NotIdle {
				f.console.explain(f.stderr, "", why)
			}
		case <-f.output.done():
			if err := f.output.stop(); err != nil {
				return f.broken(ctx, err, signals)
			}
			f.output = nil
		case event, open := <-feed.events:
			if !open {
				return f.broken(ctx, feed.err, signals)
			}
			if err := f.follow(ctx, event.Data); err != nil && !f.ended {
				return err
			} else if err != nil {
				result = err
			}
		}
	}
	return result
}

// follow acts on one of the job's events. Its error is the command's result.
func (f *foreground) follow(ctx context.Context, data events.Data) error {
	switch d := data.(type) {
	case *events.ClaimActivated:
		if !f.started {
			f.started, f.explain, f.output = true, nil, startOutputCopy(ctx, f.session, f.id)
		}
	case *events.ClaimDeactivated:
		if d.Outcome == events.OutcomeExited && d.Artifacts.Outputs != "" && !d.Artifacts.Delivered {
			f.notef("note: the job left files in the pool; get them with: roost fetch %s", f.id)
		}
	case *events.JobRequeued:
		f.notef("%s was %s", f.id, describe(d))
	case *events.JobHeld:
		if d.Code != events.HoldByUser {
			f.output.linger()
			return &exitError{exitNotRun, table.Clean(fmt.Sprintf("%s was held: %s", f.id, d.Reason))}
		}
		f.notef("%s is %s", f.id, describe(d))
	case *events.JobRemoved:
		f.ended = true
		return &exitError{exitNotRun, table.Clean(fmt.Sprintf("%s was %s", f.id, describe(d)))}
	case *events.JobCompleted:
		f.ended = true
		if d.Signal != 0 {
			return &exitError{signalBase + d.Signal, fmt.Sprintf("%s %s", f.id, ending(d.Exit))}
		} else if d.Code != 0 {
			return &exitError{code: d.Code}
		}
	default:
	}
	return nil
}

// broken returns the result of a command that can show its job no longer.
func (f *foreground) broken(ctx context.Context, err error, signals <-chan os.Signal) error {
	if errors.Is(err, syscall.EPIPE) {
		return interrupted(syscall.SIGPIPE)
	}
	if ctx.Err() != nil && len(signals) > 0 {
		return interrupted(<-signals)
	}
	return err
}

func interrupted(received os.Signal) error {
	number, _ := received.(syscall.Signal)
	return &exitError{code: signalBase + int(number)}
}

func (f *foreground) remove(ctx context.Context) {
	if f.ended {
		return
	}
	if _, err := f.client.Remove(ctx, f.id.Target(), "roost run gave it up"); err != nil && !errors.Is(err, sdk.ErrConflict) {
		f.notef("warning: %s may still be in the queue: %v", f.id, err)
	}
}
