package execute

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// keepOutputs notes what the job left for the pool. Nothing is copied: the files move to the outbox.
func (j *Job) keepOutputs(_ context.Context, end *Ending) {
	o := transfer.Outputs{Run: j.run.ID, Job: j.task.Job, Owner: j.task.Owner, Node: j.task.Node, Finished: end.Outcome == events.OutcomeExited}
	if len(j.task.Gang) > 0 {
		o.Finished = end.Outcome != events.OutcomeFailed && end.Cause == events.CauseDone
	}
	o.Limit = max(j.task.Spec.MaxTransferOutput, 0)
	j.keepPrinted(&o)
	wantsScratch := o.Named != [2]string{}
	if j.sandbox != nil {
		spec := j.run.Task.Spec
		if spec.OutputDestination != "" {
			o.Proxies = transfer.ProxiesOf(spec.Environment)
		}
		spec.Environment, spec.Arguments, spec.Attributes, spec.TransferInputFiles = nil, nil, nil, nil
		o.Spec = &spec
		disk, _ := patient.Within(scratchPatience, func() (events.Kilobytes, error) { return j.DiskUsage(), nil }) // or else the last figure stands
		end.Usage.BytesReceived, end.Usage.PeakDisk = j.sandbox.Received, max(end.Usage.PeakDisk, disk, 1)
		if exit := end.Exit; spec.WhenToTransferOutput == events.OutputOnSuccess && exit != nil && *exit != (events.Exit{Code: spec.SuccessExitCode}) {
			spec.TransferOutputFiles, spec.NoOutputFiles = nil, true
		}
		o.Saves = j.savesOnEviction() && !o.Finished && end.Resumable &&
			end.Outcome != events.OutcomeFailed && end.Outcome != events.OutcomeLost
		if o.Saves || o.Finished && transfer.ReturnsFiles(&spec) {
			var err error
			if o.Changed, err = j.sandbox.Changed(); err != nil {
				end.Outcome, end.Hold = events.OutcomeFailed, j.runner.outputHold(err)
			}
			wantsScratch = true
		}
	}
	if !wantsScratch && o.Spec == nil && o.Spooled == [2]string{} && o.Held[0] == nil && o.Held[1] == nil {
		return
	}
	end.Outputs = new(o)
	if end.Outputs.Boot = j.runner.outbox.boot; wantsScratch {
		j.outputs = end.Outputs
	}
}

func (r *Runner) outputHold(err error) *events.Hold {
	return new(transfer.Hold(events.HoldOutputTransfer, "cannot bring back the outputs from "+string(r.host), err))
}

// Send puts a run's outputs in the pool, and returns its result with their
// artifacts. A failure holds a job that finished. [transfer.Mover.Send] says when they stay unsent.
func (r *Runner) Send(ctx context.Context, o *transfer.Outputs, result events.Result) events.Result {
	who, err := r.accounts.For(ctx, o.Owner)
	if err != nil {
		r.log.Warn("cannot send a job's outputs", "job", o.Job, "error", err)
		result.Artifacts.Unsent = o.Finished
		return result
	}
	sent, err := r.mover.Send(ctx, o, who, func(stream hostapi.Stream) (*os.File, error) { return r.OpenPrinted(ctx, o, stream) })
	if result.Artifacts = sent.Artifacts; o.Spec != nil {
		result.Usage.BytesSent = sent.Size
	}
	switch {
	case err == nil:
	case !o.Finished:
		r.log.Warn("cannot send what a stopped job left", "job", o.Job, "error", err)
	default:
		if result.Outcome, result.Hold = events.OutcomeFailed, r.outputHold(err); result.Artifacts.Outputs != "" {
			result.Hold.Reason += "; roost fetch " + o.Job.String() + " --to DIR gets what the job left"
		}
	}
	return result
}

// OpenPrinted opens a stream among a run's outputs. It returns nil if that is empty.
func (r *Runner) OpenPrinted(ctx context.Context, o *transfer.Outputs, stream hostapi.Stream) (*os.File, error) {
	switch i := stream.Descriptor() - 1; {
	case o.Held[i] != nil:
		return inMemory(o.Held[i])
	case o.Spooled[i] != "":
		return os.Open(o.Spooled[i])
	case o.Named[i] != "":
		return r.OpenOutput(ctx, o.Owner, filepath.Join(o.Dir, o.Named[i]))
	}
	return nil, nil // An empty stream is no error.
}

func inMemory(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("printed", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "printed")
	if _, err := file.WriteAt(content, 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
