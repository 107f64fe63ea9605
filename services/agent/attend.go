package agent

import (
	"cmp"
	"context"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/slotpolicy"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// attendant watches over one job while it has processes.
type attendant struct {
	session *session
	run     *run
	job     job
	watch   *slotpolicy.Watch
	// exit is set if the job's own process ended before anyone asked it to.
	exit *events.Exit
	// verdict is the result's outcome, reason and hold once the job has been told to stop.
	verdict events.Result
	// suspended is since when the host's policy wants that, and still says that the processes are stopped, for whomever.
	suspended time.Time
	still     bool
	// signal, if set, takes the place of the job's kill signal.
	signal syscall.Signal
	// killAt is when patience runs out.
	killAt time.Time
	kill   <-chan time.Time
	// cutShort says that its own process was killed before it had ended.
	cutShort bool
}

func (a *attendant) attend(ctx context.Context) events.Result {
	setup := a.session.setup.Load()
	if past := a.run.past; past == nil {
		a.watch = setup.Watch(a.run.task, a.job, time.Now())
	} else {
		a.watch = setup.Watch(a.run.task, a.job, past.Born)
		a.recall(past.Notes[attendantKey])
	}
	exited, abandoned := a.job.Exited(), ctx.Done()
	var tick <-chan time.Time
	for {
		if tick == nil && a.watch.Restless() {
			tick = time.After(setup.Interval())
		}
		select {
		case <-exited:
			exited = nil
			a.noteExit()
		case <-a.job.Gone():
			if exited != nil {
				a.noteExit()
			}
			return a.result()
		case <-a.run.stopping:
			a.obey()
		case <-a.run.pausing:
			a.followPause()
		case <-a.kill:
			a.killNow()
		case <-abandoned:
			abandoned = nil
			a.stop(events.Result{Outcome: events.OutcomeLost, Reason: "the pool no longer knew the run"}, 0)
		case <-setup.replaced:
			setup, tick = a.session.setup.Load(), nil
			a.watch.Reconfigure(setup.Slots)
		case <-tick:
			tick = nil
			a.apply(a.watch.Step(time.Now()))
		}
	}
}

func (a *attendant) noteExit() {
	if a.verdict.Outcome != "" {
		return
	}
	if a.exit = a.job.Exit(); a.exit != nil && len(a.run.task.Gang) > 0 {
		a.session.tell(a.run, hostapi.Report{Kind: hostapi.Exited, Exit: a.exit})
	}
}

// obey stops the job for the pool, or for the agent's shutdown.
func (a *attendant) obey() {
	a.session.mu.Lock()
	cause, signal := a.run.cause, a.run.signal
	a.session.mu.Unlock()
	stopped, first := events.Result{Outcome: events.OutcomeStopped}, a.verdict.Outcome == ""
	if a.signal = signal; cause == causeShutdown {
		stopped.Reason = "the host's agent stopped"
		if first && len(a.run.task.Gang) > 0 {
			// Its end alone would not tell the pool that the gang has lost a node.
			a.session.tell(a.run, hostapi.Report{Kind: hostapi.Evicting, Reason: stopped.Reason})
		}
	}
	evicted := cause == events.CausePreempted || cause == events.CauseEvicted
	switch {
	case signal == syscall.SIGKILL:
		a.stop(stopped, 0)
	case !evicted && cause != events.CauseUser && cause != causeShutdown:
		a.stop(stopped, stopGrace)
	case first && evicted:
		a.stop(stopped, a.watch.Grace(time.Now()))
	case first:
		a.stop(stopped, a.watch.VacateTime(time.Now()))
	}
}

func (a *attendant) apply(action slotpolicy.Action) {
	if a.verdict.Outcome != "" && action != slotpolicy.Kill {
		return
	}
	switch action {
	case slotpolicy.Leave:
	case slotpolicy.Suspend:
		a.suspended = time.Now()
		a.followPause()
	case slotpolicy.Resume:
		a.suspended = time.Time{}
		a.followPause()
	case slotpolicy.Evict:
		verdict := events.Result{Outcome: events.OutcomeStopped, Reason: "PREEMPT is true on " + string(a.run.task.SlotName)}
		if verdict.Hold = a.watch.Hold(); verdict.Hold != nil {
			verdict.Outcome = events.OutcomeFailed
		}
		a.session.tell(a.run, hostapi.Report{Kind: hostapi.Evicting, Reason: verdict.Reason})
		a.stop(verdict, a.watch.Grace(time.Now()))
	case slotpolicy.Kill:
		a.killNow()
	}
}

func (a *attendant) killNow() {
	select {
	case <-a.job.Exited():
	default:
		a.cutShort = true
	}
	a.job.Kill()
}

// resumable reports whether a job that was stopped may go on from its files. One that was killed may have been writing them.
func (a *attendant) resumable() bool {
	a.session.mu.Lock()
	defer a.session.mu.Unlock()
	return !a.cutShort && !a.run.removed
}

// stop sends the kill signal, and SIGKILL after the grace. A later call can only shorten that.
func (a *attendant) stop(verdict events.Result, grace time.Duration) {
	spec := &a.run.task.Spec
	if spec.MaxVacateTime > 0 {
		grace = min(grace, spec.MaxVacateTime.Duration())
	}
	if killAt := time.Now().Add(grace); a.kill == nil || killAt.Before(a.killAt) {
		a.killAt, a.kill = killAt, time.After(grace)
	}
	if a.verdict.Outcome != "" {
		return
	}
	select {
	case <-a.job.Exited():
		a.exit = a.job.Exit()
	default:
	}
	a.verdict = verdict
	if a.note(); grace > 0 {
		a.job.Stop(cmp.Or(a.signal, killSignal(spec), syscall.SIGTERM))
		if a.still {
			a.job.SignalAll(syscall.SIGCONT)
		}
	}
}

func (a *attendant) result() events.Result {
	a.watch.Charge(time.Now())
	result := a.job.Result()
	ranItsCourse := a.exit != nil && (len(a.run.task.Gang) == 0 || a.verdict.Outcome == events.OutcomeStopped)
	switch {
	case result.Outcome == events.OutcomeFailed:
	case ranItsCourse:
		result.Outcome, result.Exit, result.Reason = events.OutcomeExited, a.exit, ""
	case a.verdict.Outcome != "":
		result.Outcome, result.Reason, result.Hold, result.Exit = a.verdict.Outcome, a.verdict.Reason, a.verdict.Hold, a.exit
	}
	return result
}
