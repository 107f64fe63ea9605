package agent

import (
	"context"
	"crypto/rand"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/bearer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// causeShutdown stops a run because the agent is stopping. The pool knows it as an eviction.
const causeShutdown events.Cause = "shutdown"

// run is what the host has of one run. It stays until the pool no longer lists
// it, even after its end, so that it cannot start again. The session's lock guards it.
type run struct {
	id    hostapi.RunID
	claim events.ClaimID
	task  *hostapi.Task
	// listed is the last answer that had it.
	listed events.Seq
	token  string
	// past is set if an earlier agent started it.
	past *execute.Past
	wait execute.Wait
	// answered says that the offer was, and prepared that the runner saw it.
	answered, prepared bool
	// begun says that the run has started, or has ended without.
	begun bool
	// job is set while it has one, and over once it has ended.
	job   job
	over  bool
	cause events.Cause
	// signal, if set, takes the place of the job's kill signal.
	signal syscall.Signal
	// removed says that the job will not run again.
	removed bool
	// clientFate is why it is stopped, if that is for want of its client.
	clientFate string
	// outputs is set while what it left is being sent.
	outputs *transfer.Outputs
	reading reading
	// stopping tells the run's goroutine of a new cause.
	stopping chan struct{}
	// paused says that a user wants it suspended, and pausing tells of a change.
	paused  bool
	pausing chan struct{}
	// chirps is nil until the job uses condor_chirp.
	chirps *rate.Limiter
	// abandon kills the run at once, and interrupt only keeps it from starting.
	abandon, interrupt context.CancelFunc
}

// reconcile makes the host agree with the pool. The caller holds the lock.
func (s *session) reconcile(ctx context.Context, work *hostapi.Work) {
	if work.Seq < s.seq || s.leaving && !s.closing || ctx.Err() != nil {
		return
	}
	s.seq = work.Seq
	if work.JobLogs {
		s.logs.notify()
	}
	for i := range work.Runs {
		wanted := &work.Runs[i]
		r := s.runs[wanted.ID]
		if r == nil {
			r = &run{id: wanted.ID, claim: wanted.Claim, task: wanted.Task, stopping: make(chan struct{}, 1), pausing: make(chan struct{}, 1)}
			if s.runs[r.id] = r; s.resumes != "" {
				s.takeUp(ctx, r, wanted)
			}
		}
		r.listed = work.Seq
		r.pause(wanted.Paused)
		s.advance(ctx, r, wanted)
	}
	for id, r := range s.runs {
		if r.listed != work.Seq {
			if r.abandon != nil {
				r.abandon()
			}
			delete(s.runs, id)
		}
	}
	if s.resumes != "" {
		s.resumes = ""
		s.running.Go(s.processes.Disown())
	}
	s.reconcileUnsent(ctx, work)
}

func (s *session) advance(ctx context.Context, r *run, wanted *hostapi.Run) {
	switch {
	case wanted.Cause == events.CauseKilled:
		s.stop(r, wanted.Cause, syscall.SIGKILL)
	case wanted.Phase == hostapi.Stopping:
		r.removed = wanted.Removed
		s.stop(r, wanted.Cause, wanted.Signal)
	case r.begun:
	case s.leaving:
		s.stop(r, causeShutdown, 0)
	case r.task == nil:
		s.endUnstarted(r, events.Result{Outcome: events.OutcomeLost, Reason: "the host was not told what to run"})
	case wanted.Phase == hostapi.Offered && !r.answered:
		s.answer(ctx, r)
	case wanted.Phase == hostapi.Active && supervisor.Now() < s.expires:
		s.begin(ctx, r)
	}
}

func (s *session) answer(ctx context.Context, r *run) {
	r.answered = true
	setup := s.setup.Load()
	if reason := setup.Refusal(r.task, time.Now()); reason != "" {
		s.readvertise()
		s.report(r, hostapi.Report{Kind: hostapi.Refused, Reason: reason})
		return
	}
	accepted := hostapi.Report{Kind: hostapi.Accepted}
	if r.task.Spec.APIAccess {
		r.token = rand.Text()
		accepted.TokenHash = bearer.Hash(r.token)
	}
	if r.prepared = len(r.task.Gang) > 0; !r.prepared {
		s.report(r, accepted)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	r.abandon = cancel
	s.running.Go(func() {
		defer cancel()
		s.runner.Prepare(ctx, r.task, &r.wait)
		s.tell(r, accepted)
	})
}

func (s *session) begin(ctx context.Context, r *run) {
	r.begun = true
	ctx, r.abandon = context.WithCancel(ctx)
	starting, interrupt := context.WithCancel(ctx)
	r.interrupt = interrupt
	s.running.Go(func() { s.execute(ctx, starting, r) })
}

func (s *session) stop(r *run, cause events.Cause, signal syscall.Signal) {
	if r.cause == causeShutdown {
		cause = causeShutdown
	}
	switch {
	case !r.begun:
		s.endUnstarted(r, events.Result{Outcome: events.OutcomeStopped})
	case r.interrupt != nil && (r.cause != cause || cause == "" || r.signal != signal):
		if r.cause = cause; r.signal != syscall.SIGKILL {
			r.signal = signal
		}
		r.interrupt()
		select {
		case r.stopping <- struct{}{}:
		default:
		}
	}
}

func (s *session) endUnstarted(r *run, result events.Result) {
	if r.begun, r.over = true, true; r.abandon != nil {
		r.abandon()
	}
	s.report(r, hostapi.Report{Kind: hostapi.Ended, Result: &result})
}
