package execute

import (
	"context"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
)

// step is one part of what surrounds a job's processes. Any function may be nil.
type step struct {
	// before runs ahead of the start. Its error ends the run.
	before func(*Job, context.Context) error
	// resume takes the place of before, for a job that an earlier agent started.
	resume func(*Job, context.Context) error
	// after runs once the processes are gone, and may change the result.
	after func(*Job, context.Context, *Ending)
	// undo removes what before left on the host, even where that failed or never ran.
	undo func(*Job)
	// starts marks the step that starts the process. Only those before it may be left behind.
	starts bool
}

// steps are taken in this order, and undone in reverse. Each has a file of its own.
func steps() []step {
	return []step{
		{before: (*Job).chooseAccount, resume: (*Job).chooseAccount},
		{before: (*Job).makeScratch, resume: (*Job).findScratch, undo: (*Job).removeScratch},
		{before: (*Job).writeAds},
		{before: (*Job).bringInputs, resume: (*Job).resumeSandbox, undo: (*Job).closeSandbox},
		{before: (*Job).setEnvironment},
		{before: (*Job).setUmask},
		{before: (*Job).openNode, resume: (*Job).resumeNode, undo: (*Job).closeNode},
		{before: (*Job).giveAccess},
		{before: (*Job).giveChirp},
		{before: (*Job).findProgram},
		{before: (*Job).planContainer, resume: (*Job).resumeContainer, undo: (*Job).removeContainer},
		{before: (*Job).openStreams, resume: (*Job).reopenSpools, undo: (*Job).closeStreams},
		{before: (*Job).restorePrinted},
		{before: (*Job).connectClient, resume: (*Job).resumeClient, undo: (*Job).disconnectClient},
		{before: (*Job).startProcess, resume: (*Job).resumeProcess, starts: true},
		{before: (*Job).startStreaming, resume: (*Job).startStreaming, after: (*Job).finishStreaming, undo: (*Job).stopStreaming},
		{after: (*Job).keepOutputs},
	}
}

// Ending is how a run ended.
type Ending struct {
	events.Result
	// Cause is why the pool stopped it, if it did.
	Cause events.Cause
	// Resumable says that a job that was stopped ended in its own time, and may run again.
	Resumable bool
	// Outputs is what it left for [Runner.Send] once the job is closed, or nil.
	Outputs *transfer.Outputs
}

func (j *Job) prepare(ctx context.Context, steps []step) error {
	for _, step := range steps {
		do := step.before
		if j.past != nil {
			do = step.resume
		}
		if do == nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := do(j, ctx); err != nil {
			return err
		}
	}
	return nil
}

// Finish takes the steps that follow a job whose processes are gone.
func (j *Job) Finish(ctx context.Context, ending *Ending) {
	for _, step := range j.runner.steps {
		if step.after != nil {
			step.after(j, ctx, ending)
		}
	}
}

// Close removes what the job leaves on the host.
func (j *Job) Close() {
	// The job may have mounted something in its scratch directory, or the disk may hang.
	const patience = 20 * time.Second
	if j.outputs != nil {
		j.undo() // Its results are worth the wait.
	} else if err := patient.Do(patience, func() error { j.undo(); return nil }); err != nil {
		j.runner.log.Warn("cannot remove a scratch directory", "job", j.run.Task.Job, "error", err)
	}
}

func (j *Job) undo() {
	for _, step := range slices.Backward(j.runner.steps) {
		if step.undo != nil {
			step.undo(j)
		}
	}
}
