package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/container"
	"github.com/roost-sched/roost/services/agent/internal/driver"
)

// planContainer fetches a job's image, and writes the plan by which its driver starts it there.
func (j *Job) planContainer(ctx context.Context) error {
	spec := &j.task.Spec
	if spec.ContainerImage == "" {
		return nil
	}
	setup := j.runner.containers.setup.Load()
	plan, err := j.runner.newPlan(setup, j.account)
	if err != nil {
		return j.containerFault(err)
	}
	plan.Image, plan.Entrypoint, plan.Scratch, plan.Mounts = spec.ContainerImage, spec.ContainerEntrypoint, j.scratch, setup.mounts
	if spec.ContainerTargetDir != "" {
		plan.Target = filepath.Clean(spec.ContainerTargetDir)
	}
	if plan.Shared = j.sharedPaths(); spec.WantIOProxy {
		plan.MorePath = j.runner.scratch // for condor_chirp
	}
	dir := driver.PlanDir(j.scratch)
	if err = j.findImage(ctx, plan, setup.cache); err == nil {
		err = errors.Join(plan.Write(dir), j.account.Give(dir))
	}
	if err != nil {
		return j.containerFault(err)
	}
	// The image has a PATH of its own, and what its owner has installed at home is for another system.
	if _, own := spec.Environment["PATH"]; !own {
		delete(j.env, "PATH")
	}
	if _, own := spec.Environment["HOME"]; !own {
		j.env["HOME"] = j.scratch
	}
	return nil
}

// sharedPaths are the host's that the container has too.
func (j *Job) sharedPaths() []string {
	spec := &j.task.Spec
	paths := []string{j.runner.scratch, j.account.Home, j.command.Dir}
	if len(j.task.Gang) > 0 {
		paths = append(paths, "/tmp") // for the launcher's portal, which comes later
	}
	if manifest.OwnProgram(spec) && filepath.IsAbs(spec.Executable) {
		paths = append(paths, spec.Executable)
	}
	return paths
}

func (j *Job) resumeContainer(context.Context) error {
	if j.task.Spec.ContainerImage != "" {
		j.command = container.Unwrap(j.command)
	}
	return nil
}

func (j *Job) removeContainer() {
	if j.task.Spec.ContainerImage == "" || j.scratch == "" {
		return
	}
	dir := driver.PlanDir(j.scratch)
	container.RemoveCgroups(dir)
	if err := removeTree(dir); err != nil {
		j.runner.log.Warn("cannot remove a container's files", "job", j.task.Job, "error", err)
	}
	_ = os.Remove(j.scratch + pinSuffix) // Only an image in the cache has one.
	j.runner.containers.images.trim(j.runner.containers.setup.Load().cache)
}

// containerFault makes the hold for a container that did not start.
func (j *Job) containerFault(err error) *HoldError {
	image, host := j.run.Task.Spec.ContainerImage, j.runner.host
	if fault, ok := errors.AsType[*container.Fault](err); ok && fault.Code == events.HoldCannotStart {
		return &HoldError{events.Hold{Code: fault.Code, Reason: fmt.Sprintf("in the image %.300s on %s: %s", image, host, fault.Text)}}
	}
	code := events.HoldBadImage
	if errors.Is(err, syscall.EAGAIN) {
		code = events.HoldCannotStart // The job waits in the queue.
	}
	return j.fault(code, fmt.Sprintf("cannot use the image %.300s", image), err)
}

// startVerdict is whether a job whose own process has ended ever got into its container.
type startVerdict struct {
	once  sync.Once
	fault *HoldError
}

// neverStarted returns the hold for a job whose exit is that of its runtime, or nil.
func (j *Job) neverStarted(exit events.Exit) *HoldError {
	if j.task.Spec.ContainerImage == "" || exit != (events.Exit{Code: container.Failed}) {
		return nil
	}
	j.verdict.once.Do(func() {
		dir := driver.PlanDir(j.scratch)
		fault := container.ReadFault(j.account, dir)
		if fault == nil {
			ctx, cancel := context.WithTimeout(context.Background(), checkPatience)
			defer cancel()
			fault, _ = errors.AsType[*container.Fault](j.runner.runPlan(ctx, container.Explain, dir, j.command, j.account, j.run.Hidden, nil))
		}
		if fault != nil {
			j.verdict.fault = j.containerFault(fault)
			j.Kill() // A gang's node would linger.
		}
	})
	return j.verdict.fault
}

var errNoRuntime = errors.New("the host has no container runtime")

func (r *Runner) newPlan(setup *Containers, who *account.Account) (*container.Plan, error) {
	if setup.runtime.Kind == "" {
		return nil, cmp.Or(setup.fault, errNoRuntime)
	}
	return &container.Plan{Runtime: setup.runtime, User: who.Name, Home: who.Home, Guest: who.Guest()}, r.installForContainers()
}
