package rules_test

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/allocation"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// world is the pure core with a clock, driven as the controller drives it.
type world struct {
	rules.Tx
	planner  *policy.Planner
	clock    time.Time
	sessions int
}

func admin() rules.Caller { return rules.Caller{Name: "root", Role: events.RoleAdmin} }

func newWorld() *world {
	w := &world{Tx: rules.Tx{State: projection.New()}, planner: policy.NewPlanner(), clock: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)}
	w.SetTime(w.clock)
	return w
}

func (w *world) pass(d time.Duration) {
	w.clock = w.clock.Add(d)
	w.SetTime(w.clock)
}

func (w *world) do(c rules.Command) (rules.Result, error) {
	if c.By == (rules.Caller{}) {
		c.By = admin()
	}
	return w.Do(&c)
}

func (w *world) submit(by rules.Caller, spec events.ClusterSpec, key string) (rules.Result, error) {
	submit, err := rules.NewSubmit(by, spec, key, func() string { return "salt" })
	if err != nil {
		return rules.Result{}, err
	}
	return w.do(rules.Command{By: by, Submit: submit})
}

// join starts a new session of an agent.
func (w *world) join(host events.HostName, agent events.AgentID, ad events.HostAd) error {
	w.sessions++
	session := events.SessionID(fmt.Sprint("session", w.sessions))
	_, err := w.do(rules.Command{Join: &rules.Join{Host: host, Join: hostapi.Join{Agent: agent, Session: session, Ad: ad}}})
	return err
}

func (w *world) report(c *projection.Claim, report hostapi.Report) error {
	report.Run, report.Claim = hostapi.RunID(c.Run), c.ID
	reports := hostapi.Reports{Session: c.Host.Session, Reports: []hostapi.Report{report}}
	_, err := w.do(rules.Command{Report: &rules.Report{Host: c.Host.Name, Reports: reports}})
	return err
}

// decide does what the controller does before a commit. It returns what the
// dedicated scheduler would answer.
func (w *world) decide() ([]rules.Allocation, error) {
	w.HoldOverdue()
	w.FollowWindows()
	for from := (events.JobID{}); ; {
		var next *projection.Job
		for next = range w.State.Watched(from) {
			break
		}
		if next == nil {
			break
		}
		from = events.JobID{Cluster: next.ID.Cluster, Proc: next.Last().Proc + 1}
		w.Review(next)
	}
	w.Advance()
	plan := w.planner.Plan(w.State, w.Now(), policy.Options{Gangs: true})
	err := w.Propose(&plan.Proposal)
	w.ReleaseUnused()
	return allocation.Answer(w.State, w.Now()), err
}

func (w *world) claims() (claims []*projection.Claim) {
	for _, h := range w.State.Hosts() {
		for c := range h.Runs() {
			claims = append(claims, c)
		}
	}
	return claims
}

func ended(outcome events.Outcome, exit *events.Exit, hold *events.Hold) hostapi.Report {
	return hostapi.Report{Kind: hostapi.Ended, Result: &events.Result{Outcome: outcome, Exit: exit, Hold: hold, Usage: events.Usage{PeakMemory: 200}}}
}
