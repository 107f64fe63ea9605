package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	longestPoll = 10 * time.Second
	// namePatience outlasts the time in which the pool takes a dead agent for a live one.
	namePatience = 45 * time.Second
	// farewell is how long a stopping agent tries to reach the pool.
	farewell = 3 * time.Second
)

var errSessionOver = errors.New("the pool no longer knows this session")

// session lasts from a join until the agent stops or the pool disowns it.
type session struct {
	*agent
	// runtimeBroke tells watchRuntime of a failed check, and runtimeNews has the host advertised again.
	runtimeBroke, runtimeNews chan struct{}
	// freeDisk has the room in scratch at a check that passed, once the host has been sick.
	freeDisk chan events.Kilobytes
	wasSick  atomic.Bool
	// reloads takes an admin's request, as the channel for its result.
	reloads chan chan<- error

	id events.SessionID
	// running counts the runs' goroutines, and sending those of unsent outputs.
	running, sending sync.WaitGroup
	// wake tells the reporter that there is something to send.
	wake   chan struct{}
	logs   *logWriter
	health health
	probes probes
	meter  meter
	shells *shells

	mu   sync.Mutex
	seq  events.Seq
	runs map[hostapi.RunID]*run
	// unsentRuns outlast their entries in runs.
	unsentRuns map[hostapi.RunID]*unsent
	lease      time.Duration
	// figuresEvery is the pace that the pool asks for, or 0 if it takes none.
	figuresEvery time.Duration
	// expires is the end of the lease, as the runner knows it.
	expires supervisor.Instant
	unsent  []hostapi.Report
	// staleAd says that the pool should get the ad again, and verdict is START's in the last one.
	staleAd bool
	verdict string
	// leaving says that the agent is stopping, and closing that this takes long enough to tell the pool.
	leaving, closing bool
}

func newSession(a *agent) *session {
	return &session{
		agent: a, id: cmp.Or(a.resumes, events.SessionID(rand.Text())), wake: make(chan struct{}, 1), logs: newLogWriter(), shells: newShells(),
		runs: map[hostapi.RunID]*run{}, unsentRuns: map[hostapi.RunID]*unsent{},
		runtimeBroke: make(chan struct{}, 1), runtimeNews: make(chan struct{}), reloads: make(chan chan<- error), freeDisk: make(chan events.Kilobytes, 1),
	}
}

// serve returns once the session's jobs are gone.
func (s *session) serve(stop context.Context) error {
	// The session outlasts the request to stop, to keep the lease while jobs end.
	ctx, end := context.WithCancelCause(context.WithoutCancel(stop))
	defer s.sending.Wait()
	defer end(nil)
	if s.processes != nil {
		s.health.check = s.checkHost
		s.wasSick.Store(s.detected.Disk == 0)
		if s.health.told = s.health.examine(stop); s.health.told != "" {
			s.Logger.Error(unhealthyWords, "fault", s.health.told)
		}
	}
	defer s.startProbes(stop)()
	if err := s.join(stop, ctx); err != nil {
		return err
	}
	var loops sync.WaitGroup
	defer loops.Wait()
	polling, stopPolling := context.WithCancel(ctx)
	defer stopPolling()
	loops.Go(func() {
		if err := s.poll(polling, ctx); err != nil {
			end(err)
		}
	})
	loops.Go(func() { end(s.sendReports(ctx)) })
	loops.Go(func() { s.keepAdFresh(stop, ctx) })
	if s.processes != nil {
		loops.Go(func() { s.answerCalls(ctx) })
		loops.Go(func() { s.watchHealth(ctx) })
		loops.Go(func() { s.watchRuntime(ctx) })
		loops.Go(func() { s.shells.endWith(ctx) })
		loops.Go(func() { s.serveLaunchers(ctx) })
		loops.Go(func() { s.writeJobLogs(ctx) })
	}
	select {
	case <-stop.Done():
		gone := s.stopRuns(ctx)
		// A poll after the farewell would tell the pool that the host is back.
		stopPolling()
		// Once the host has left, the logs may be another's to write, unless there is none.
		s.flushJobLogs(ctx)
		s.leave(ctx, gone)
		s.flushJobLogs(ctx)
		end(nil)
	case <-ctx.Done():
		loops.Wait() // so that no further run begins
		s.awaitRuns(stop)
	}
	return context.Cause(ctx)
}

// awaitRuns reports whether the runs ended before ctx did.
func (s *session) awaitRuns(ctx context.Context) bool {
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *session) call(ctx context.Context, route string, body any, wait time.Duration) (*hostapi.Work, error) {
	work := new(hostapi.Work)
	defer work.Unpack()
	return work, s.client.JSON(ctx, transport.Request{
		Method: http.MethodPost, Path: s.path(route), JSON: body, Repeatable: true, Wait: wait, Patience: oneRound,
	}, work)
}

// disowned wraps errSessionOver around a refusal that means it, and is nil for any other.
func disowned(err error) error {
	if status := transport.Status(err); status == http.StatusConflict || status == http.StatusNotFound {
		return fmt.Errorf("%w: %w", errSessionOver, err)
	}
	return nil
}

// join introduces the session, with the results that earlier ones left. The
// tries go on as long as stop, and the runs that they bring last as long as ctx.
func (s *session) join(stop, ctx context.Context) error {
	retry := retrier{log: s.Logger, what: "join the pool"}
	// The pool may have taken a join that is under way, and must then be told of the stop.
	answered, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(stop, func() { time.AfterFunc(farewell, giveUp) })()
	left := s.leftovers()
	for began, wasReady := time.Now(), false; ; {
		var err error
		if s.resumes != "" {
			err = s.resume(answered, ctx, left)
		} else {
			err = s.advertise(answered, ctx, left)
		}
		status := transport.Status(err)
		switch {
		case err == nil:
			s.results.forget(left...)
			s.Logger.Info("joined the pool")
			if s.Joined != nil {
				s.joined.Do(s.Joined)
			}
			return nil
		case errors.Is(err, errSessionOver):
			return err
		case status == http.StatusConflict && time.Since(began) < namePatience:
		case status == http.StatusUnauthorized && !wasReady:
			// A new server has written its admin token before the pool knows it.
			wasReady = s.client.JSON(stop, transport.Request{Path: "/readyz", Patience: oneRound}, nil) == nil
		case status/100 == 4 && !transport.Temporary(err):
			return fmt.Errorf("cannot join the pool as %s: %w", s.Name, err)
		}
		if !retry.pause(stop, err) {
			return stop.Err()
		}
	}
}

func (s *session) advertise(stop, ctx context.Context, reports []hostapi.Report) error {
	now, sent, setup := time.Now(), supervisor.Now(), s.setup.Load()
	ad, verdict := setup.Advertise(now), setup.Verdict(now)
	work, err := s.call(stop, "join", hostapi.Join{
		Agent: s.agent.id, Session: s.id, Ad: ad, Unhealthy: s.health.last(), Resumed: s.resumes != "", Reports: reports,
	}, 0)
	if err != nil {
		return err
	}
	if s.processes != nil {
		s.processes.SetServerAccount(work.ServerAccount)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verdict, s.note.ServerAccount = verdict, work.ServerAccount
	s.leaveNote()
	s.renew(sent, work)
	s.reconcile(ctx, work)
	return nil
}

// poll keeps the lease and fetches work until stop ends. The runs last as long as ctx.
func (s *session) poll(stop, ctx context.Context) error {
	retry := retrier{log: s.Logger, what: "reach the pool"}
	for {
		figures, wait := s.figures()
		s.mu.Lock()
		after := s.seq
		wait = min(wait, s.lease/4)
		s.mu.Unlock()
		if !retry.since.IsZero() {
			wait = 0 // Little of the lease may be left.
		}
		sent := supervisor.Now()
		work, err := s.call(stop, "poll", hostapi.Poll{Session: s.id, After: after, Wait: events.Seconds(wait.Seconds()), Figures: figures}, wait)
		if err != nil {
			s.meter = meter{} // A server that starts again has no figures.
			if over := disowned(err); over != nil || !retry.pause(stop, err) {
				return over
			}
			continue
		}
		retry.succeeded()
		s.mu.Lock()
		s.renew(sent, work)
		s.reconcile(ctx, work)
		s.mu.Unlock()
	}
}

// renew extends the lease from the moment that a request was sent. The pool
// counts from when it arrived, so the host always gives up first.
func (s *session) renew(sent supervisor.Instant, work *hostapi.Work) {
	s.figuresEvery = work.FiguresEvery.Duration()
	lease := work.Lease.Duration()
	expires := sent.Add(lease)
	// A busy host is answered hundreds of times a second, and need not pass each on.
	if lease != s.lease || expires > s.expires.Add(min(lease/16, time.Second)) {
		s.lease, s.expires = lease, expires
		s.runner.Renew(expires)
	}
}
