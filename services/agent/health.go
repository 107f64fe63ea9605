package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/machine"
)

const (
	// checkSound and checkSick are the pauses between the checks of a host.
	checkSound, checkSick = 30 * time.Second, 2 * time.Second
	// checkFresh is how long a check that passed clears the host of the jobs that fail.
	checkFresh    = 50 * time.Millisecond
	checkPatience = 20 * time.Second
)

// health is whether the host can run jobs at all. No job's failure decides
// that, only the agent's own check, so broken jobs cannot take a host from others.
type health struct {
	// check is nil on a simulated host.
	check func() error
	// told is the fault that the session last passed on. The session's lock guards it.
	told string

	mu    sync.Mutex
	fault string
	// began is when the last check did, and done is closed once it has ended.
	began time.Time
	done  chan struct{}
}

func (h *health) last() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fault
}

// examine returns the host's fault, or "". One check runs at a time, so one that hangs costs one thread.
func (h *health) examine(ctx context.Context) string {
	if h.check == nil {
		return ""
	}
	h.mu.Lock()
	if h.done == nil || isClosed(h.done) && time.Since(h.began) > checkFresh {
		done := make(chan struct{})
		h.began, h.done = time.Now(), done
		go func() {
			err := h.check()
			h.mu.Lock()
			defer h.mu.Unlock()
			if h.fault = ""; err != nil {
				h.fault = err.Error()
			}
			close(done)
		}()
	}
	began, done := h.began, h.done
	h.mu.Unlock()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(time.Until(began.Add(checkPatience))):
		h.mu.Lock()
		if !isClosed(done) {
			h.fault = fmt.Sprintf("a write to its scratch or data directory has hung for over %s", checkPatience)
		}
		h.mu.Unlock()
	}
	return h.last()
}

func isClosed(done chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

const unhealthyWords = "the host is unhealthy, and takes no jobs"

// checkHost may hang with the disk.
func (s *session) checkHost() error {
	err := s.processes.Check()
	if err != nil {
		s.wasSick.Store(true)
	} else if s.wasSick.Load() {
		select {
		case s.freeDisk <- machine.FreeDisk(s.processes.Scratch()):
		default:
		}
	}
	return err
}

// examineHost has the pool told of a change, ahead of any further report.
func (s *session) examineHost(ctx context.Context) string {
	fault := s.health.examine(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if fault != s.health.told {
		if s.health.told = fault; fault == "" {
			s.Logger.Info("the host is healthy again")
		} else {
			s.Logger.Error(unhealthyWords, "fault", fault)
		}
		s.readvertise()
	}
	return fault
}

func (s *session) watchHealth(ctx context.Context) {
	for checked := time.Now(); transport.Sleep(ctx, checkSick) == nil; {
		if s.health.last() != "" || time.Since(checked) > checkSound {
			checked = time.Now()
			s.examineHost(ctx)
		}
	}
}

// outset is when a run began, and the fault that the host was known to have then.
type outset struct {
	at    time.Time
	fault string
}

// excuse lays a run's failure to the host, if that has a fault which the run did not cause.
func (s *session) excuse(ctx context.Context, r *run, began outset, result *execute.Ending) {
	failed := result.Outcome == events.OutcomeFailed && result.Hold.Code != events.HoldOverMemory && result.Hold.Code != events.HoldHostPolicy ||
		result.Outcome == events.OutcomeExited && result.Exit != nil && *result.Exit != events.Exit{Code: r.task.Spec.SuccessExitCode}
	if !failed || s.processes == nil || s.processes.FilledBy(result.Outputs) {
		return
	}
	if time.Since(began.at) > checkPatience {
		began.fault = ""
	}
	var reason string
	// The host may have been mended since it failed the run.
	if fault := cmp.Or(s.examineHost(ctx), began.fault); fault != "" {
		reason = fmt.Sprintf("%s is unhealthy: %s", s.Name, fault)
	} else if fault := s.runtimeFault(ctx, began.at, result); fault != "" {
		reason = fmt.Sprintf("the container runtime of %s is broken: %s", s.Name, fault)
	} else if result.Hold != nil && passing(result.Hold) {
		reason = result.Hold.Reason
	} else {
		return
	}
	result.Outcome, result.HostFault, result.Reason, result.Exit, result.Hold = events.OutcomeLost, true, reason, nil, nil
	if result.Outputs != nil {
		result.Outputs.Finished = false
	}
}

// passing reports a start that failed for a shortage of the moment, which no check would find again.
func passing(hold *events.Hold) bool {
	shortages := []syscall.Errno{syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE}
	return hold.Code == events.HoldCannotStart && slices.Contains(shortages, syscall.Errno(hold.Subcode))
}
