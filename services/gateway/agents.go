package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// longestPoll keeps a host that polls from ever looking silent.
const longestPoll = 20 * time.Second

func (g *gateway) agentRoutes() []route {
	return []route{
		answers(operation{pattern: "POST /v1/hosts/{name}/join", id: "join", summary: "Introduce an agent", who: agents}, g.join),
		answers(operation{
			pattern: "POST /v1/hosts/{name}/poll", id: "poll", summary: "Wait for a host's work to change", who: agents, waits: true,
		}, g.poll),
		answers(operation{pattern: "POST /v1/hosts/{name}/reports", id: "report", summary: "Tell what happened on a host", who: agents}, g.report),
	}
}

type joinInput struct {
	hostInput
	Join hostapi.Join `body:"open"`
}

func (g *gateway) join(c *call, in *joinInput) (hostapi.Work, error) {
	if err := c.caller.actsFor(in.Name); err != nil {
		return hostapi.Work{}, err
	}
	if _, err := g.do(c, &rules.Command{Join: &rules.Join{Host: in.Name, Join: in.Join}}); err != nil {
		return hostapi.Work{}, err
	}
	work, _, err := g.work(in.Name, in.Join.Session, 0, true)
	return work, err
}

type reportsInput struct {
	hostInput
	Reports hostapi.Reports `body:"open"`
}

func (g *gateway) report(c *call, in *reportsInput) (hostapi.Work, error) {
	if err := c.caller.actsFor(in.Name); err != nil {
		return hostapi.Work{}, err
	}
	if _, err := g.do(c, &rules.Command{Report: &rules.Report{Host: in.Name, Reports: in.Reports}}); err != nil {
		return hostapi.Work{}, err
	}
	work, _, err := g.work(in.Name, in.Reports.Session, in.Reports.After, true)
	return work, err
}

type pollInput struct {
	hostInput
	Poll hostapi.Poll `body:"open"`
}

func (g *gateway) poll(c *call, in *pollInput) (hostapi.Work, error) {
	if err := c.caller.actsFor(in.Name); err != nil {
		return hostapi.Work{}, err
	}
	timeout := time.After(min(in.Poll.Wait.Duration(), longestPoll))
	// The answer renews the agent's lease, so the controller must have heard of it.
	if err := g.Bus.Heartbeat(c.ctx, in.Name, in.Poll.Session); err != nil {
		return hostapi.Work{}, err
	}
	if err := g.reachAgent(c.ctx, in.Poll.After); err != nil {
		return hostapi.Work{}, err
	}
	woken, stop := g.hosts.watch(in.Name)
	defer stop()
	for due := false; ; {
		if work, ok, err := g.work(in.Name, in.Poll.Session, in.Poll.After, due); ok || err != nil {
			return work, err
		}
		select {
		case <-woken:
		case <-timeout:
			due = true
		case <-c.ctx.Done():
			return hostapi.Work{}, c.ctx.Err()
		}
	}
}

// reachAgent waits until the replica has all that another gateway told an agent.
func (g *gateway) reachAgent(ctx context.Context, seq events.Seq) error {
	if g.Replica.Seq() >= seq {
		return nil
	}
	end, err := g.reachEnd(ctx)
	if err != nil {
		return logUnavailable(ctx, err)
	}
	if end < seq {
		return refuse(http.StatusConflict, "after: the log ends at event %d, before %d, so it was restored or replaced; join again", end, seq)
	}
	return nil
}

// work returns a host's work if it has changed after an event, or is due anyway.
func (g *gateway) work(name events.HostName, session events.SessionID, after events.Seq, due bool) (work hostapi.Work, ok bool, err error) {
	g.Replica.View(func(state *projection.State) {
		switch h := state.Host(name); {
		case h == nil || h.Session != session:
			err = refuse(http.StatusConflict, "the pool does not know this session of %s; join again", name)
		case due || h.WorkChanged > after:
			work, ok = view.Work(state, h, after), true
		}
	})
	return work, ok, err
}
