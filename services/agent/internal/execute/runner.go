// Package execute runs a task as a real process: under its account, in its
// directory, with its environment and files, through the supervisor.
//
// Whatever keeps a job from starting is a [*HoldError] that names the path.
// Every path that a job chose is opened with the job's rights.
package execute

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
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
	Execute   string
	AllowRoot bool
	Logger    *slog.Logger
}

// Runner starts jobs. It is safe for concurrent use.
type Runner struct {
	agent      events.AgentID
	host       events.HostName
	supervisor *supervisor.Client
	accounts   account.Directory
	scratch    string
	spool      spool
	null       *os.File
	log        *slog.Logger
	// installing guards the files that all jobs share.
	installing sync.Mutex
}

// HoldError is a job's own fault, or its host's, that a person must look at.
type HoldError struct{ events.Hold }

func (e *HoldError) Error() string { return e.Reason }

// hold makes the reason "what: cause", with the errno as the subcode.
func hold(code events.HoldCode, what string, err error) *HoldError {
	errno, ok := errors.AsType[syscall.Errno](err)
	if ok {
		err = errno
	}
	return &HoldError{events.Hold{Code: code, Subcode: int(errno), Reason: fmt.Sprintf("%s: %v", what, err)}}
}

// Open returns once the processes of the agent's earlier sessions are dead.
func Open(ctx context.Context, options Options) (*Runner, error) {
	r := &Runner{
		agent: options.Agent, host: options.Host, accounts: account.Directory{AllowRoot: options.AllowRoot}, log: options.Logger,
		spool: spool{dir: options.DataDir},
	}
	var err error
	if r.scratch, err = scratchRoot(options); err != nil {
		return nil, err
	}
	r.supervisor, err = supervisor.Open(ctx, supervisor.Options{
		Identity: string(options.Agent) + options.DataDir, LockFile: filepath.Join(options.DataDir, "supervisor.lock"),
		Scratch: r.scratch, Logger: options.Logger,
	})
	if err != nil {
		return nil, err
	}
	if r.null, err = os.Open(os.DevNull); err == nil {
		err = errors.Join(makeScratchRoot(r.scratch), r.supervisor.Connect())
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	launcher.Sweep(r.agent, r.scratch)
	r.log.Info("ready for jobs", "scratch", r.scratch, "isolation", r.supervisor.Isolation())
	return r, nil
}

// Scratch is the directory that holds the jobs' scratch directories.
func (r *Runner) Scratch() string { return r.scratch }

// Close kills whatever still runs.
func (r *Runner) Close() error {
	r.spool.close()
	return errors.Join(r.supervisor.Close(), r.null.Close(), removeTree(r.scratch))
}

// Renew lets jobs live until the deadline.
func (r *Runner) Renew(deadline supervisor.Instant) { r.supervisor.Renew(deadline) }

// Prepare is for a gang's node, before the host accepts it and so before any
// node starts. It empties the output files, which the nodes then only append to.
func (r *Runner) Prepare(ctx context.Context, task *hostapi.Task) {
	who, err := r.accounts.For(ctx, task.Owner)
	if err != nil || task.Travels {
		return // Start meets the same fault, and reports it.
	}
	_ = who.Do(func() error {
		for _, stream := range hostapi.Streams() {
			if path := stream.InPlace(&task.Spec); path != "" {
				if file, err := account.Open(path, os.O_WRONLY|os.O_TRUNC); err == nil {
					_ = file.Close()
				}
			}
		}
		return nil
	})
}

// Start starts a task's process, with these variables added to its environment.
// Prepared says that [Runner.Prepare] has been called. A sandbox, if there is one, brings the inputs first.
func (r *Runner) Start(ctx context.Context, task *hostapi.Task, variables map[string]string, prepared bool, box *transfer.Sandbox) (*Job, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	who, err := r.accounts.For(ctx, task.Owner)
	if err != nil {
		return nil, hold(events.HoldCannotStart, "cannot start on "+string(r.host), err)
	}
	j := &Job{runner: r, task: task, account: who}
	if j.scratch, err = makeScratch(r.scratch, task, who); err != nil {
		return nil, hold(events.HoldCannotStart, "cannot make a scratch directory in "+r.scratch+" on "+string(r.host), err)
	}
	if err = j.enter(ctx, box); err == nil {
		err = j.launch(variables, prepared)
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}
