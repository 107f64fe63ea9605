package execute

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// restartMemo is what the next agent needs to start a job's program again.
type restartMemo struct {
	// Launch lacks its spec, its files and its memo.
	Launch driver.Launch `json:"launch"`
	// Used adds up the starts before this one.
	Used events.Usage `json:"used"`
}

// noteRestart adds to a launch's memo how to repeat it, for a job that takes checkpoints.
func (j *Job) noteRestart(launch *driver.Launch, used events.Usage) *restartMemo {
	if j.task.Spec.CheckpointExitCode == 0 {
		return nil
	}
	m := j.describe()
	m.Restart = &restartMemo{*launch, used}
	m.Restart.Launch.Spec, m.Restart.Launch.Files, m.Restart.Launch.Memo = nil, [3]*os.File{}, nil
	launch.Memo, _ = json.Marshal(m) // Its numbers are finite.
	return m.Restart
}

// followCheckpoints has the program that has just started, or been taken up, start again after each checkpoint.
func (j *Job) followCheckpoints(again *restartMemo) {
	if again == nil {
		return
	}
	r := &restarts{code: j.task.Spec.CheckpointExitCode, current: j.Processes, earlier: again.Used, notes: map[string][]byte{}}
	number := j.task.Checkpoints
	r.save = func(ctx context.Context) error {
		number++
		return j.storeCheckpoint(ctx, number)
	}
	r.start = func(ctx context.Context, used events.Usage) (driver.Processes, error) {
		return j.startAgain(ctx, again.Launch, used)
	}
	if j.past != nil {
		maps.Copy(r.notes, j.past.Notes)
	}
	r.follow(r.notes[stoppingKey] != nil)
	j.Processes, j.restarts, j.exited = r, r, r.exited
}

// storeCheckpoint has nothing to do for a job that keeps its files in place.
func (j *Job) storeCheckpoint(ctx context.Context, number int) error {
	if j.sandbox == nil {
		return nil
	}
	err := j.sandbox.Checkpoint(ctx, j.scratch, number, j.Output)
	if err == nil || ctx.Err() != nil {
		return err
	}
	j.runner.log.Warn("cannot store a checkpoint", "job", j.task.Job, "error", err)
	failure := transfer.Hold(events.HoldCheckpoint, "cannot store a checkpoint from "+string(j.runner.host), err)
	failure.Reason += "; a release goes on from the one before, if there is one"
	return &HoldError{failure}
}

// startAgain reads the job's input from its start, and adds to its output.
func (j *Job) startAgain(ctx context.Context, launch driver.Launch, used events.Usage) (driver.Processes, error) {
	// The streams are opened apart from the job, which may be closed while that is blocked.
	again := &Job{runner: j.runner, run: j.run, task: j.task, account: j.account, command: launch.Command, merged: j.merged}
	again.run.Prepared = true
	open := func() error { return j.account.Do(func() error { return again.openNamed(ctx) }) }
	err := j.runner.stuck.await(ctx, j.task.Owner, j.run.Wait, open, again.closeNamed)
	if !errors.Is(err, errLeftBehind) {
		defer again.closeNamed()
	}
	if err != nil {
		return nil, err
	}
	again.spooled = j.spooled
	launch.Spec, launch.Files = &j.task.Spec, again.descriptors()
	j.noteRestart(&launch, used)
	return j.driver().Start(ctx, &launch)
}

// withRestarts corrects the result of a job whose last exit was only a checkpoint.
func (j *Job) withRestarts(result events.Result) events.Result {
	if j.restarts == nil || result.Exit == nil || *result.Exit != (events.Exit{Code: j.restarts.code}) {
		return result
	}
	result.Outcome, result.Exit = events.OutcomeStopped, nil
	if fault, held := errors.AsType[*HoldError](j.restarts.failure); held {
		result.Outcome, result.Hold = events.OutcomeFailed, &fault.Hold
	} else if j.restarts.failure != nil {
		result.Outcome, result.Reason = events.OutcomeLost, "it could not start again after a checkpoint: "+j.restarts.failure.Error()
	}
	return result
}

// savesOnEviction reports whether a stopped job's files may take the place of those that it has in the pool. A
// checkpoint is known to be whole, so it gives way only to the files of a program that saw its signal and chose to exit.
func (j *Job) savesOnEviction() bool {
	const diedOfSignal = 128 // and up, as shells and container runtimes report it
	if j.task.Spec.WhenToTransferOutput != events.OutputOnExitOrEvict || j.restarts == nil {
		return j.task.Spec.WhenToTransferOutput == events.OutputOnExitOrEvict
	}
	exit := j.Exit()
	return exit != nil && exit.Signal == 0 && exit.Code < diedOfSignal
}

// addsToPrinted reports whether a job in place leaves in its output files what its earlier attempts printed.
func addsToPrinted(task *hostapi.Task) bool {
	return !task.Travels && task.Attempt > 1 && task.Spec.KeepsPrinted()
}

// restorePrinted begins the streams of a job on copies with what they had when its files were saved.
func (j *Job) restorePrinted(ctx context.Context) error {
	if j.sandbox == nil {
		return nil
	}
	files := j.descriptors()
	if err := j.sandbox.RestorePrinted(ctx, files[1], files[2]); err != nil {
		return &HoldError{transfer.Hold(events.HoldInputTransfer, "cannot bring the earlier output to "+string(j.runner.host), err)}
	}
	return nil
}
