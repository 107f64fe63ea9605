package agent

import (
	"context"
	"syscall"
	"time"

	"github.com/roost-sched/roost/services/internal/hostapi"
)

// quickStop is how long the ends of runs wait for the farewell, so that the pool does not give the jobs back to this host.
const quickStop = 2 * time.Second

// stopRuns gives each job its vacate time, and reports whether the runs ended.
func (s *session) stopRuns(ctx context.Context) bool {
	patient := ctx
	if s.Impatient != nil {
		var cancel context.CancelFunc
		patient, cancel = s.Impatient(ctx)
		defer cancel()
	}
	s.stopAll(0)
	if s.awaitRunsFor(patient, quickStop) {
		return true
	}
	s.mu.Lock()
	s.closing = true
	s.wakeReporter()
	s.mu.Unlock()
	s.Logger.Warn("waiting for jobs to save their work; a second signal kills them at once")
	if s.awaitRuns(patient) {
		return true
	}
	s.stopAll(syscall.SIGKILL)
	return s.awaitRunsFor(ctx, uploadAtShutdown+farewell)
}

func (s *session) stopAll(signal syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leaving = true
	s.leaveNote()
	for _, r := range s.runs {
		s.stop(r, causeShutdown, signal)
	}
}

func (s *session) awaitRunsFor(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.awaitRuns(ctx)
}

func (s *session) leave(ctx context.Context, gone bool) {
	ctx, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	s.mu.Lock()
	last := hostapi.Reports{Session: s.id, After: s.seq, Reports: s.unsent, Leaving: gone}
	s.mu.Unlock()
	if _, err := s.call(ctx, "reports", last, 0); err != nil {
		s.Logger.Warn("stopping without the pool's knowledge", "error", err)
		return
	}
	s.results.forget(last.Reports...)
}
