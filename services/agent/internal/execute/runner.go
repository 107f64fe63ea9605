// Package execute takes a run through the steps around its processes: account,
// scratch directory, inputs, environment, start and outputs. steps.go has their
// order, and a driver starts and stops the processes themselves.
//
// Whatever keeps a job from starting is a [*HoldError] that names the path.
// Every path that a job chose is opened with the job's rights.
package execute

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Options describe the agent that a runner works for.
type Options struct {
	Agent events.AgentID
	Host  events.HostName
	// DataDir is absolute, and locked by the caller.
	DataDir string
	// Execute, if set, is where scratch directories go.
	Execute string
	// Cgroup, if set, is given over to the jobs.
	Cgroup string
	// CAFile, if set, has the certificates that jobs with API access get.
	CAFile    string
	AllowRoot bool
	// Mover serves the jobs whose files travel.
	Mover  *transfer.Mover
	Logger *slog.Logger
}

// Runner starts jobs. It is safe for concurrent use.
type Runner struct {
	agent        events.AgentID
	host         events.HostName
	supervisor   *supervisor.Client
	steps        []step
	drivers      []driver.Driver
	mover        *transfer.Mover
	outbox       *outbox
	accounts     account.Directory
	scratch      string
	dataDir      string
	idle         idleScratch
	spool        spool
	null         *os.File
	certificates []byte
	log          *slog.Logger
	stuck        stuck
	containers   containers
	// legacy is set if an earlier agent left a supervisor, and inherited has its jobs until they are claimed.
	legacy    *supervisor.Legacy
	inherited map[hostapi.RunID]*Past
	// installing guards the files that all jobs share.
	installing sync.Mutex
	root       rootKeeper
}

// Open takes over the jobs that an earlier agent left with its supervisor. Without one, it returns once their processes are dead.
func Open(ctx context.Context, options Options) (*Runner, error) {
	r := &Runner{
		dataDir: options.DataDir, agent: options.Agent, host: options.Host, log: options.Logger,
		accounts: account.Directory{AllowRoot: options.AllowRoot, Guests: filepath.Join(options.DataDir, "guests"), Logger: options.Logger},
		spool:    spool{dir: filepath.Join(options.DataDir, "spool")}, steps: steps(), mover: options.Mover,
	}
	var err error
	if r.scratch, err = scratchRoot(options); err != nil {
		return nil, err
	}
	if r.certificates, err = readCertificates(context.WithoutCancel(ctx), options.CAFile); err != nil {
		return nil, err
	}
	var legacy *supervisor.Legacy
	r.supervisor, legacy, err = supervisor.Open(ctx, supervisor.Options{
		Identity: string(options.Agent) + options.DataDir, LockFile: filepath.Join(options.DataDir, "supervisor.lock"),
		Scratch: r.scratch, Cgroup: options.Cgroup, Logger: options.Logger,
	})
	if err != nil {
		return nil, err
	}
	r.drivers = []driver.Driver{driver.Container{Supervisor: r.supervisor}, driver.Plain{Supervisor: r.supervisor}}
	if legacy != nil {
		err = r.inherit(legacy)
	} else {
		launcher.Sweep(r.agent, r.scratch)
		err = errors.Join(unlessSick(r.scratch, r.root.mend(r.scratch)), os.RemoveAll(r.spool.dir), os.Mkdir(r.spool.dir, 0o700), r.supervisor.Connect())
	}
	if err == nil {
		r.null, err = os.Open(os.DevNull)
	}
	if err == nil {
		r.outbox, err = openOutbox(options.DataDir, r.scratch)
	}
	if err != nil {
		return nil, errors.Join(err, r.supervisor.Detach())
	}
	r.containers.images.dir, r.containers.images.scratchRoot = r.scratch+"-images", r.scratch
	r.containers.setup.Store(new(Containers))
	r.log.Info("ready for jobs", "scratch", r.scratch, "isolation", r.supervisor.Isolation())
	return r, nil
}

// Scratch is the directory that holds the jobs' scratch directories.
func (r *Runner) Scratch() string { return r.scratch }

// Close kills whatever still runs.
func (r *Runner) Close() error {
	r.spool.close()
	return errors.Join(r.supervisor.Close(), r.null.Close(), r.tidy(func() error {
		_ = os.Remove(r.outbox.scratch) // if it is empty
		return removeTree(r.scratch)
	}))
}

// Detach is [Runner.Close] for an agent that leaves its jobs to the next one.
func (r *Runner) Detach() error {
	r.spool.close()
	return errors.Join(r.tidy(func() error { return nil }), r.supervisor.Detach(), r.null.Close())
}

// tidy removes the idle scratch directories, and then more. What takes too long is left to the next agent.
func (r *Runner) tidy(more func() error) error {
	err := patient.Do(scratchPatience, func() error {
		r.idle.clear()
		return more()
	})
	if errors.Is(err, patient.ErrNoAnswer) {
		r.log.Warn("cannot remove the scratch directory", "dir", r.scratch, "error", err)
		return nil
	}
	return err
}

// HidesDevices reports whether a run may have hidden devices.
func (r *Runner) HidesDevices() bool { return r.supervisor.HidesDevices() }

// Renew lets jobs live until the deadline.
func (r *Runner) Renew(deadline supervisor.Instant) { r.supervisor.Renew(deadline) }

// Run is what the agent asks a runner to start.
type Run struct {
	ID   hostapi.RunID
	Task *hostapi.Task
	// Variables are added to the job's environment.
	Variables map[string]string
	// MachineAd is the slot's ClassAd, an attribute to a line.
	MachineAd string
	supervisor.Confinement
	// Prepared says that [Runner.Prepare] has been called.
	Prepared bool
	// Wait, if set, is told of each path that the steps wait on.
	Wait *Wait
	// Client is set for an interactive job.
	Client *Client
	// Past, if set, has the run's processes already.
	Past *Past
}

// Start takes a run through its steps, up to the start of its process. It returns soon after ctx ends, whatever they wait on.
func (r *Runner) Start(ctx context.Context, run Run) (*Job, error) {
	if run.Past != nil {
		return r.resume(ctx, run)
	}
	j := &Job{runner: r, run: run, task: run.Task, scratchHangs: make(chan struct{})}
	if err := r.stuck.refusal(run.Task.Owner); err != nil && usesPaths(run.Task) {
		return nil, err
	}
	start := slices.IndexFunc(r.steps, func(s step) bool { return s.starts })
	err := r.stuck.outwait(ctx.Done(), j.scratchHangs, run.Task.Owner, run.Wait, func() error { return j.prepare(ctx, r.steps[:start]) }, j.undo)
	if err = cmp.Or(err, ctx.Err()); err == nil {
		// Once there is a process, only the caller can end it.
		err = j.prepare(context.WithoutCancel(ctx), r.steps[start:])
	}
	switch {
	case err == nil:
		return j, nil
	case !errors.Is(err, errLeftBehind):
		j.Close()
	case ctx.Err() == nil:
		err = r.scratchFault()
	}
	return nil, err
}
