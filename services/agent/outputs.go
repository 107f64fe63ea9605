package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// How long an upload may go on once the agent is stopping, and once the pool wants the slot back.
const (
	uploadAtShutdown = 2 * time.Second
	uploadAtStop     = 30 * time.Second
	// savingFactor lengthens both for files that a job's next attempt goes on from.
	savingFactor = 15
)

// unsent is a run that has given up its slot, while its outputs are still here. The session's lock guards it.
type unsent struct {
	result
	// cancel is set once the pool has asked for them.
	cancel context.CancelFunc
}

// conclude sends the outputs of a result that is kept, and then reports it. What cannot be sent now stays unsent.
func (s *session) conclude(ctx context.Context, r *run, kept result) {
	if kept.Outputs != nil {
		sending, cancel := context.WithCancel(ctx)
		saves := kept.Outputs.Saves
		var watching sync.WaitGroup
		watching.Go(func() { s.cancelIfUnwanted(sending, cancel, r, saves) })
		kept = s.send(sending, kept)
		cancel()
		watching.Wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.outputs = nil; kept.Outputs != nil {
		s.unsentRuns[r.id] = &unsent{result: kept}
	}
	if s.runs[r.id] != nil {
		s.report(r, kept.Report)
	} else {
		s.results.forget(kept.Report)
	}
}

func (s *session) keep(kept result) (onDisk bool) {
	err := s.results.keep(kept)
	if err != nil {
		s.Logger.Warn("a result would not survive a restart", "run", kept.Run, "error", err)
	}
	return err == nil
}

// send makes one try, and keeps the result. That still has its outputs if they are unsent.
func (s *session) send(ctx context.Context, kept result) result {
	before, outputs := *kept.Result, *kept.Outputs
	kept.Result, kept.Outputs = new(s.processes.Send(ctx, &outputs, before)), &outputs
	if !kept.Result.Artifacts.Unsent {
		kept.Outputs = nil
		s.keep(kept)
		s.processes.Discard(&outputs)
	} else if outputs.Boot != "" {
		s.processes.Sync(&outputs)
		s.keep(kept)
	}
	return kept
}

// cancelIfUnwanted ends a transfer that keeps the pool or a stopping agent waiting.
func (s *session) cancelIfUnwanted(ctx context.Context, cancel context.CancelFunc, r *run, saves bool) {
	defer cancel()
	atShutdown, atStop := uploadAtShutdown, uploadAtStop
	if saves {
		atShutdown, atStop = savingFactor*atShutdown, savingFactor*atStop
	}
	var stopped, shutDown <-chan time.Time
	for {
		switch cause := s.causeOf(r); {
		case cause == events.CauseKilled && saves:
			return
		case cause == causeShutdown && shutDown == nil:
			shutDown = time.After(atShutdown)
		case cause != "" && cause != events.CauseDone && stopped == nil:
			stopped = time.After(atStop)
		}
		select {
		case <-r.stopping:
		case <-stopped:
			return
		case <-shutDown:
			return
		case <-ctx.Done():
			return
		}
	}
}

// leftovers returns the results that earlier sessions left, for a join, which waits for no upload.
func (s *session) leftovers() (reports []hostapi.Report) {
	for _, kept := range s.results.all() {
		if o := kept.Outputs; o != nil {
			result := *kept.Result
			switch kept.Result = &result; {
			case !o.Finished:
				kept.Outputs = nil
			case s.processes.Has(o):
				result.Artifacts.Unsent = true
				s.unsentRuns[kept.Run] = &unsent{result: kept}
			default:
				result, kept.Outputs = outputsLost(), nil
			}
			if kept.Outputs == nil {
				s.keep(kept)
				s.processes.Discard(o)
			}
		}
		reports = append(reports, kept.Report)
	}
	return reports
}

func outputsLost() events.Result {
	return events.Result{Outcome: events.OutcomeLost, Reason: "the host lost the job's outputs before it had sent them"}
}

// reconcileUnsent sends the outputs that the pool waits for, and discards the others. The caller holds the lock.
func (s *session) reconcileUnsent(ctx context.Context, work *hostapi.Work) {
	for _, id := range work.Unsent {
		u := s.unsentRuns[id]
		switch {
		case u == nil:
			s.unsentRuns[id] = &unsent{cancel: func() {}}
			s.report(&run{id: id}, hostapi.Report{Kind: hostapi.Sent, Result: new(outputsLost())})
		case u.cancel == nil:
			sending, cancel := context.WithCancel(ctx)
			u.cancel = cancel
			s.sending.Go(func() { s.sendUnsent(sending, u) })
		}
	}
	for id, u := range s.unsentRuns {
		if s.runs[id] != nil || slices.Contains(work.Unsent, id) {
			continue
		}
		if delete(s.unsentRuns, id); u.cancel != nil {
			u.cancel()
		} else {
			s.sending.Go(func() { s.discard(u.result) })
		}
	}
}

// sendUnsent tries until the pool has the outputs or no longer wants them, or the session ends.
func (s *session) sendUnsent(ctx context.Context, u *unsent) {
	const longestPause = 5 * time.Second
	kept := u.result
	kept.Kind = hostapi.Sent
	for pause := 100 * time.Millisecond; kept.Outputs != nil && transport.Sleep(ctx, pause) == nil; pause = min(2*pause, longestPause) {
		told := kept.Result.Artifacts
		if kept = s.send(ctx, kept); ctx.Err() == nil && kept.Result.Artifacts != told {
			s.tell(&run{id: kept.Run}, kept.Report)
		}
	}
	s.mu.Lock()
	unwanted := s.unsentRuns[kept.Run] == nil
	s.mu.Unlock()
	if unwanted {
		s.discard(kept)
	}
}

func (s *session) discard(kept result) {
	s.results.drop(kept.Run)
	if kept.Outputs != nil {
		s.processes.Discard(kept.Outputs)
	}
}

// outputsOf returns what a run left that is on its way to the pool, or nil.
func (s *session) outputsOf(id hostapi.RunID) *transfer.Outputs {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.unsentRuns[id]; u != nil {
		return u.Outputs
	}
	if r := s.runs[id]; r != nil {
		return r.outputs
	}
	return nil
}
