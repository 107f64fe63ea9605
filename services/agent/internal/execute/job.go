package execute

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Job is one run that has started. Its family takes further processes.
type Job struct {
	*supervisor.Family
	runner  *Runner
	task    *hostapi.Task
	account *account.Account
	scratch string
	command supervisor.Command
	// merged sends stderr to the spool of stdout.
	merged bool
	node   *launcher.Node
	exited <-chan struct{}

	mu sync.Mutex
	// spooled has stdout and stderr, where the job names no file for them.
	spooled [2]*os.File
	// shared says that someone else has the spool files open.
	shared bool
}

// Command returns how the job's own process was started.
func (j *Job) Command() supervisor.Command { return j.command }

// Exited is closed when the job's own process is gone, or stands by for node 0.
func (j *Job) Exited() <-chan struct{} { return j.exited }

// Exit returns how that process ended, or nil if it never ran or its end is not its own.
func (j *Job) Exit() *events.Exit {
	if j.standsBy() {
		return &events.Exit{}
	}
	exit, err := j.First().Wait()
	if err != nil {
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
	case fate == supervisor.LeaseExpired:
		result.Outcome, result.Reason = events.OutcomeLost, "the host reached no server for the length of the lease"
	case fate == supervisor.Abandoned:
		result.Outcome, result.Reason = events.OutcomeLost, "the host's supervisor process died"
	case err != nil:
		result.Outcome = events.OutcomeStopped
	default:
		result.Exit = &exit
	}
	return result
}

// Close removes what the job leaves on the host.
func (j *Job) Close() {
	j.mu.Lock()
	for i, file := range j.spooled {
		if file != nil {
			j.runner.spool.put(j.account, file, j.shared)
		}
		j.spooled[i] = nil
	}
	j.mu.Unlock()
	if j.node != nil {
		if err := j.node.Close(); err != nil {
			j.runner.log.Warn("cannot remove the launcher's files", "job", j.task.Job, "error", err)
		}
	}
	if err := removeTree(j.scratch); err != nil {
		j.runner.log.Warn("cannot remove a scratch directory", "job", j.task.Job, "error", err)
	}
}
