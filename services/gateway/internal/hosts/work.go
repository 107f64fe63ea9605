package hosts

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/passwd"
)

// longestPoll keeps a host that polls from ever looking silent.
const longestPoll = 20 * time.Second

func (s *Service) agentRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{Pattern: "POST /v1/hosts/{name}/join", ID: "join", Summary: "Introduce an agent", Who: routing.Agents}, s.join),
		routing.Answers(routing.Operation{
			Pattern: "POST /v1/hosts/{name}/poll", ID: "poll", Summary: "Wait for a host's work to change", Who: routing.Agents, Waits: true,
		}, s.poll),
		routing.Answers(routing.Operation{Pattern: "POST /v1/hosts/{name}/reports", ID: "report", Summary: "Tell what happened on a host", Who: routing.Agents}, s.report),
	}
}

type joinInput struct {
	routing.HostInput
	Join hostapi.Join `body:"open"`
}

func (s *Service) join(c *routing.Call, in *joinInput) (hostapi.Work, error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return hostapi.Work{}, err
	}
	own, err := passwd.ByUID(c.Ctx, uint32(os.Geteuid()))
	if err != nil && !errors.Is(err, passwd.ErrUnknown) {
		return hostapi.Work{}, problem.New(http.StatusServiceUnavailable, "cannot look up the server's own account: %v", err)
	}
	if _, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{TokenDomain: c.Caller.Domain, Join: &rules.Join{Host: in.Name, Join: in.Join}}); err != nil {
		return hostapi.Work{}, err
	}
	work, _, err := s.work(in.Name, in.Join.Session, 0, always)
	work.ServerAccount = own.Name
	return work, err
}

type reportsInput struct {
	routing.HostInput
	Reports hostapi.Reports `body:"open"`
}

func (s *Service) report(c *routing.Call, in *reportsInput) (work hostapi.Work, err error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return hostapi.Work{}, err
	}
	done := s.reporting.report(in.Name)
	defer func() {
		done(work.Seq)
		s.hosts.Wake(slices.Values([]events.HostName{in.Name})) // for what the answer lacks
	}()
	if _, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{Report: &rules.Report{Host: in.Name, Reports: in.Reports}}); err != nil {
		return hostapi.Work{}, err
	}
	work, _, err = s.work(in.Name, in.Reports.Session, in.Reports.After, always)
	return work, err
}

type pollInput struct {
	routing.HostInput
	Poll hostapi.Poll `body:"quick"`
}

func (s *Service) poll(c *routing.Call, in *pollInput) (hostapi.Work, error) {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return hostapi.Work{}, err
	}
	defer s.reporting.poll(in.Name)()
	timeout := time.After(min(in.Poll.Wait.Duration(), longestPoll))
	// The answer renews the agent's lease, so the controller must have heard of it.
	if err := s.writer.Bus.Heartbeat(c.Ctx, in.Name, in.Poll.Session); err != nil {
		return hostapi.Work{}, err
	}
	s.pool.Figures.Post(in.Name, in.Poll.Session, in.Poll.Figures)
	if err := s.reachAgent(c.Ctx, in.Poll.After); err != nil {
		return hostapi.Work{}, err
	}
	woken, stop := s.hosts.Watch(in.Name)
	defer stop()
	due := func(changed events.Seq) bool { return changed > in.Poll.After && !s.reporting.covers(in.Name, changed) }
	for {
		if work, ok, err := s.work(in.Name, in.Poll.Session, in.Poll.After, due); ok || err != nil {
			return work, err
		}
		select {
		case <-woken:
		case <-timeout:
			due = always
		case <-c.Ctx.Done():
			return hostapi.Work{}, c.Ctx.Err()
		}
	}
}

// reachAgent waits until the replica has all that another gateway told an agent.
func (s *Service) reachAgent(ctx context.Context, seq events.Seq) error {
	if s.pool.Replica.Seq() >= seq {
		return nil
	}
	end, err := s.pool.ReachEnd(ctx)
	if err != nil {
		return problem.LogUnavailable(ctx, err)
	}
	if end < seq {
		return problem.New(http.StatusConflict, "after: the log ends at event %d, before %d, so it was restored or replaced; join again", end, seq)
	}
	return nil
}

func always(events.Seq) bool { return true }

// work returns a host's work if the event that last changed it makes it due.
func (s *Service) work(name events.HostName, session events.SessionID, after events.Seq, due func(changed events.Seq) bool) (work hostapi.Work, ok bool, err error) {
	s.pool.Replica.View(func(state *projection.State) {
		switch h := state.Host(name); {
		case h == nil || h.Session != session:
			err = problem.New(http.StatusConflict, "the pool does not know this session of %s; join again", name)
		case due(h.WorkChanged):
			work, ok = view.Work(state, h, after), true
			for _, unsent := range state.UnsentRuns(name) {
				work.Unsent = append(work.Unsent, hostapi.RunID(unsent.Run))
			}
		}
	})
	return work, ok, err
}
