package execute

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Job is one run. The steps fill it in, in order.
type Job struct {
	driver.Processes
	runner *Runner
	run    Run
	// past is set if an earlier agent started it.
	past *Past
	// task is the run's, with the paths that the job has on this host.
	task    *hostapi.Task
	account *account.Account
	scratch string
	// scratchHangs is closed if that takes too long to make.
	scratchHangs chan struct{}
	// dated is the time of the scratch directory, until its entries change.
	dated time.Time
	ads   adFiles
	// sandbox is nil for a job that uses its files in place.
	sandbox *transfer.Sandbox
	// outputs is set if some are in the scratch directory, which then outlasts the job.
	outputs *transfer.Outputs
	env     map[string]string
	command supervisor.Command
	// named has the files that the job names for stdin, stdout and stderr, until it starts.
	named [3]*os.File
	// merged sends stderr to the spool of stdout.
	merged bool
	node   *launcher.Node
	exited <-chan struct{}
	// restarts is Processes, for a job that takes checkpoints.
	restarts *restarts
	verdict  startVerdict
	// cancelStreaming is set for a job whose output streams.
	cancelStreaming context.CancelFunc
	streaming       sync.WaitGroup

	mu sync.Mutex
	// spooled has stdout and stderr, where the job names no file for them.
	spooled [2]*os.File
	// spent has those whose content went into the result.
	spent []*os.File
	// shared says that someone else has the spool files open.
	shared bool
}

// Exited is closed when the job's own process is gone, or stands by for node 0.
func (j *Job) Exited() <-chan struct{} { return j.exited }

// Exit returns how that process ended, or nil if it never ran or its end is not its own.
func (j *Job) Exit() *events.Exit {
	if j.standsBy() {
		return &events.Exit{}
	}
	exit, err := j.First().Wait()
	if err != nil || j.neverStarted(exit) != nil || j.restarts != nil && exit == (events.Exit{Code: j.restarts.code}) {
		return nil
	}
	return &exit
}

// Result says how the job ended, once it is gone.
func (j *Job) Result() events.Result {
	result := events.Result{Outcome: events.OutcomeExited, Usage: j.Usage()}
	exit, err := j.First().Wait()
	errno, failed := errors.AsType[syscall.Errno](err)
	switch fate := j.Fate(); {
	case failed:
		result.Outcome, result.Hold = events.OutcomeFailed, &j.cannotRun(errno).Hold
	case fate == supervisor.OverMemory:
		result.Outcome, result.Hold = events.OutcomeFailed, &events.Hold{Code: events.HoldOverMemory, Reason: fmt.Sprintf(
			"the job went over its memory on %s: its request gives it %d MiB, and its peak was %d MiB; raise request_memory",
			j.runner.host, j.task.Resources.Memory, result.Usage.PeakMemory)}
	case fate == supervisor.HostShortage:
		result.Outcome, result.Reason = events.OutcomeLost, string(j.runner.host)+" ran out of memory, and its kernel killed the job, which was within its request"
	case fate == supervisor.LeaseExpired:
		result.Outcome, result.Reason = events.OutcomeLost, "the host reached no server, or had no agent, for the length of the lease"
	case fate == supervisor.Abandoned:
		result.Outcome, result.Reason = events.OutcomeLost, "the host's supervisor process died"
	case err != nil:
		result.Outcome = events.OutcomeStopped
	case j.neverStarted(exit) != nil:
		result.Outcome, result.Hold = events.OutcomeFailed, &j.verdict.fault.Hold
	default:
		result.Exit = &exit
	}
	return j.withRestarts(result)
}
