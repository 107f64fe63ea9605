package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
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
	// inPlace takes the job's paths as those of whichever host runs it.
	inPlace bool
	// queued, if set, is told of the submission.
	queued func(api.Submitted)

	interactive events.Interaction
	attachment  *attachment

	id events.JobID
	// started counts the job's attempts, and shown those whose output is or was being copied.
	started, shown int
	// settled says that the command's result is known, and ended that the job has left the queue.
	settled, ended bool
	output         *outputCopy
	explain        <-chan time.Time
	// keptOut and keptErr hold the job's output for --json.
	keptOut, keptErr strings.Builder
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
		InPlace: f.inPlace,
		Warn:    func(why api.Why) { hopeless = true; f.console.explain(f.stderr, "", why) },
	})
	if err != nil {
		return err
	}
	f.warnOf(submitted)
	if f.id, f.interactive = submitted.First, spec.Interactive; f.queued != nil {
		f.queued(submitted)
	}
	if !hopeless {
		f.explain = time.After(explainAfter)
	}
	if err = errHopeless(); !hopeless || f.patient {
		err = f.attend(ctx, before, signals)
	}
	// A second Ctrl-C need not wait for a pool that does not answer.
	steady, stop := signal.NotifyContext(steady, syscall.SIGINT)
	defer stop()
	f.remove(steady)
	if f.json {
		return cmp.Or(f.report(steady), err)
	}
	return err
}

// report prints the job as it ended, with all that it printed.
func (f *foreground) report(ctx context.Context) error {
	job, err := f.client.Job(ctx, f.id)
	if err != nil {
		return err
	}
	return printJSON(f.stdout, struct {
		api.Job
		Stdout string `json:"stdout"`
		Stderr string `json:"stderr"`
	}{job, f.keptOut.String(), f.keptErr.String()})
}

// showNext begins to copy the next attempt's output, once that of the last is all there.
func (f *foreground) showNext(ctx context.Context) {
	if f.output != nil || f.shown == f.started {
		return
	}
	stdout, stderr := f.stdout, f.stderr
	if f.json {
		stdout, stderr = &f.keptOut, &f.keptErr
	}
	if f.shown++; f.interactive != "" {
		f.attachment = f.attach(ctx, f.id, f.interactive == events.InteractTTY)
	}
	if f.interactive != events.InteractTTY {
		f.output = startOutputCopy(ctx, f.client, f.id, f.shown, stdout, stderr)
	}
}

// attend shows the job until it ends or is given up, and returns the command's result.
func (f *foreground) attend(ctx context.Context, after events.Seq, signals <-chan os.Signal) error {
	feed := startFeed(ctx, f.client, sdk.EventFilter{After: after, Job: f.id.Target()})
	defer feed.stop()
	defer func() { _, _ = f.output.stop(), f.attachment.stop() }()
	var result error
	for ; !f.settled || f.output != nil; f.showNext(ctx) {
		// While the job has the terminal, its news waits.
		news := feed.events
		if f.attachment != nil && f.interactive == events.InteractTTY {
			news = nil
		}
		select {
		case <-f.attachment.done():
			if err := f.attachment.stop(); err != nil && !f.settled {
				return f.detached(err)
			}
			f.attachment = nil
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
		case event, open := <-news:
			if !open {
				return f.broken(ctx, feed.err, signals)
			}
			if !f.settled {
				result = f.follow(event.Data)
			}
		}
	}
	return result
}

// follow acts on one of the job's events. Its error is the command's result.
func (f *foreground) follow(data events.Data) error {
	switch d := data.(type) {
	case *events.ClaimActivated:
		if d.Node == 0 {
			f.started, f.explain = f.started+1, nil
		}
	case *events.ClaimDeactivated:
		if d.Artifacts.NoRoom != "" {
			f.notef("%s has exited, and waits until the pool has room for its outputs: %s; see roost files", f.id, table.Clean(d.Artifacts.NoRoom))
		} else if d.Outcome == events.OutcomeExited && d.Artifacts.Outputs != "" && !d.Artifacts.Delivered {
			f.notef("note: the job left files in the pool; get them with: roost fetch %s", f.id)
		}
	case *events.JobRequeued:
		f.notef("%s was %s", f.id, events.Describe(d))
	case *events.JobHeld:
		// Another attempt would get only the rest of the input.
		if d.Code != events.HoldByUser || f.interactive != "" && f.started > 0 {
			f.settled = true
			return &exitError{exitNotRun, table.Clean(fmt.Sprintf("%s was held: %s", f.id, d.Reason))}
		}
		f.notef("%s is %s", f.id, events.Describe(d))
	case *events.JobRemoved:
		f.settled, f.ended = true, true
		return &exitError{exitNotRun, table.Clean(fmt.Sprintf("%s was %s", f.id, events.Describe(d)))}
	case *events.JobCompleted:
		f.settled, f.ended = true, true
		if d.Signal != 0 {
			return &exitError{signalBase + d.Signal, fmt.Sprintf("%s %s", f.id, d.Ending())}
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
