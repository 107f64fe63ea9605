package agent

import (
	"context"
	"slices"

	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// report queues news of a run. The caller holds the lock.
func (s *session) report(r *run, report hostapi.Report) {
	report.Run, report.Claim = r.id, r.claim
	s.unsent = append(s.unsent, report)
	s.wakeReporter()
}

// tell is report for a run's own goroutine.
func (s *session) tell(r *run, report hostapi.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report(r, report)
}

// readvertise has the ad sent ahead of any further report. The caller holds the lock.
func (s *session) readvertise() {
	s.staleAd = true
	s.wakeReporter()
}

func (s *session) wakeReporter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// sendReports has one request in flight at a time, which keeps reports in
// order. Whatever happens meanwhile goes together in the next.
func (s *session) sendReports(ctx context.Context) error {
	retry := retrier{log: s.Logger, what: "report to the pool"}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.wake:
		}
		err := s.sendAd(ctx)
		if err == nil {
			err = s.sendBatch(ctx)
		}
		if err == nil {
			retry.succeeded()
			continue
		}
		if over := disowned(err); over != nil || !retry.pause(ctx, err) {
			return over
		}
		s.wakeReporter()
	}
}

func (s *session) sendAd(ctx context.Context) error {
	s.mu.Lock()
	stale := s.staleAd && !s.leaving
	s.staleAd = false
	s.mu.Unlock()
	if !stale {
		return nil
	}
	err := s.advertise(ctx, ctx, nil)
	if transport.Status(err)/100 == 4 && !transport.Temporary(err) && disowned(err) == nil {
		s.Logger.Error("the pool refuses the host's new ad, and keeps the old", "error", err)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staleAd = s.staleAd || err != nil
	return err
}

func (s *session) sendBatch(ctx context.Context) error {
	s.mu.Lock()
	batch, leaving := hostapi.Reports{Session: s.id, After: s.seq, Reports: slices.Clip(s.unsent), Closing: s.closing}, s.leaving
	s.mu.Unlock()
	if !batch.Closing && (len(batch.Reports) == 0 || leaving) {
		return nil
	}
	work, err := s.call(ctx, "reports", batch, 0)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.unsent = s.unsent[len(batch.Reports):]
	s.reconcile(ctx, work)
	s.mu.Unlock()
	s.results.forget(batch.Reports...)
	return nil
}
