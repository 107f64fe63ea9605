package agent

import (
	"context"
	"sync/atomic"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/slotpolicy"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// runner starts jobs. [execute.Runner] documents the methods.
type runner interface {
	Renew(deadline supervisor.Instant)
	Prepare(ctx context.Context, task *hostapi.Task, wait *execute.Wait)
	Start(ctx context.Context, run execute.Run) (job, error)
}

// job is a run that has started. [execute.Job] documents the methods.
type job interface {
	slotpolicy.Job
	Measured() supervisor.Instant
	Exited() <-chan struct{}
	Exit() *events.Exit
	Stop(signal syscall.Signal)
	SignalAll(signal syscall.Signal)
	Kill()
	Gone() <-chan struct{}
	Result() events.Result
	Finish(ctx context.Context, ending *execute.Ending)
	Close()
	BlockedOn() string
	Note(key string, note []byte)
	Dismiss(resultKept bool)
}

// processRunner runs jobs as processes.
type processRunner struct {
	*execute.Runner
	setup *atomic.Pointer[setup]
}

func (p processRunner) Start(ctx context.Context, run execute.Run) (job, error) {
	return p.Runner.Start(ctx, p.setup.Load().confined(run))
}
