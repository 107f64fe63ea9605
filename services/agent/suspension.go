package agent

import (
	"syscall"

	"github.com/roost-sched/roost/services/internal/hostapi"
)

// pause passes on a user's wish that the run stand still, or go on. The caller holds the session's lock.
func (r *run) pause(wanted bool) {
	if r.paused == wanted {
		return
	}
	r.paused = wanted
	select {
	case r.pausing <- struct{}{}:
	default:
	}
}

// followPause stops the job's processes while its host's policy or a user wants that, and otherwise lets them go on.
func (a *attendant) followPause() {
	a.session.mu.Lock()
	still := a.run.paused || !a.suspended.IsZero()
	a.session.mu.Unlock()
	if a.verdict.Outcome != "" {
		return // It needs its time to end.
	}
	signal, kind := syscall.SIGCONT, hostapi.Resumed
	if still {
		signal, kind = syscall.SIGSTOP, hostapi.Suspended
	}
	a.still = still
	a.note()
	a.job.SignalAll(signal)
	a.session.tell(a.run, hostapi.Report{Kind: kind})
}
