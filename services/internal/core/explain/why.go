// Package explain says why a job waits. The reason comes from the planner's own
// predicates, and this package adds the figures and the words.
//
// It only reads the state, and gives the same answer for the same state and time.
package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Why explains one job. It reports false for a job that is not in the queue.
func Why(s *projection.State, id events.JobID, now time.Time) (api.Why, bool) {
	return New(s, now).Why(id)
}

// Explainer explains many jobs of a state that does not change meanwhile, and
// indexes its slots only once. One goroutine may use it.
type Explainer struct {
	state     *projection.State
	now       time.Time
	inspector *policy.Inspector
}

// New returns an explainer for a state at a time.
func New(s *projection.State, now time.Time) *Explainer { return &Explainer{state: s, now: now} }

// Why is as the function of that name.
func (x *Explainer) Why(id events.JobID) (api.Why, bool) {
	j := x.state.Job(id)
	if j == nil {
		return api.Why{}, false
	}
	a := &answer{Why: api.Why{Job: id}, state: x.state, now: x.now, job: j}
	if stall := x.state.LogStall(&j.Record); stall != "" {
		a.detail("Its event log is behind: %s.", stall)
	}
	if j.Queue == nil {
		a.notQueued()
		return a.Why, true
	}
	if x.inspector == nil {
		x.inspector = policy.NewInspector(x.state, x.now)
	}
	a.found = x.inspector.Inspect(j.Queue, id)
	a.queued()
	a.passedOver()
	a.nameLabel()
	return a.Why, true
}

// answer is an explanation in the making.
type answer struct {
	api.Why
	state *projection.State
	now   time.Time
	job   *projection.Job
	found policy.Finding
}

// say gives the reason, and the sentence that follows the job's id.
func (a *answer) say(reason api.WhyReason, format string, args ...any) {
	name := a.Job.String()
	if node := a.job.Origin.Node; node != "" {
		name += " (node " + node + ")"
	}
	a.Reason, a.Summary = reason, name+" "+fmt.Sprintf(format, args...)+"."
}

func (a *answer) detail(format string, args ...any) {
	a.Details = append(a.Details, fmt.Sprintf(format, args...))
}

func (a *answer) suggest(format string, args ...any) { a.Suggestion = fmt.Sprintf(format, args...) }

func (a *answer) queued() {
	f, local := &a.found, a.job.Queue.Universe == events.Local
	switch {
	case f.LimitTooSmall:
		a.limitTooSmall()
	case f.Undecided:
		a.say(api.ResourcesBusy, "is still being matched: its expressions, or the hosts', take long to evaluate")
		a.suggest("Simplify its requirements and rank.")
	case f.Closing != nil && (!f.Feasible || f.Limit == "" && f.Quota == nil):
		a.beforeWindow()
	case !f.Feasible && f.NotStarted > 0:
		a.notStartedLocal()
	case !f.Feasible && f.OtherAccounts > 0:
		a.onlyOtherAccounts()
	case !f.Feasible && local:
		a.noLocalHost()
		a.nameWindow()
	case !f.Feasible:
		a.infeasible()
	case f.KeptBy != nil:
		a.reserved()
	case f.Quota != nil && !f.Quota.Surplus:
		a.quota()
	case f.Limit != "":
		a.limitInUse()
		a.outlook()
	case f.Fits:
		a.fits()
	case local:
		a.noLocalPlace()
	default:
		a.busy()
		a.outlook()
	}
}

func (a *answer) notQueued() {
	j := a.job
	switch hold := cmp.Or(j.Hold, j.Fault()); {
	case hold != nil:
		reason := sentence(cmp.Or(hold.Reason, "no reason was given"))
		if strings.HasPrefix(reason, "held by ") {
			a.say(api.Held, "is %s", reason)
		} else {
			a.say(api.Held, "is held: %s", reason)
		}
		if hold.ByAdmin {
			a.suggest("An admin held it, so only an admin can release it.")
		} else {
			a.suggest("Release it with: roost release %s", a.Job)
		}
	case j.State == events.Removed:
		a.say(api.NotIdle, "was removed, and its processes are being stopped")
	case j.Turn() != nil:
		a.say(api.NotIdle, "has its turn: room is set aside, and the dedicated scheduler is choosing its slots")
	case j.Attempt == nil && len(j.Cluster.Terms().Awaits) > 0:
		a.dependency()
	case j.DueAsNoop():
		a.say(api.NotIdle, "is a no-op job, and is about to complete")
	case j.Unscheduled():
		a.say(api.Deferred, "has a cron schedule, and is about to be given its next time")
	case j.Throttled():
		a.throttled()
	case !a.state.DelayedUntil(j).IsZero():
		a.delayed()
	case j.Attempt == nil:
		a.waitsForFiles()
	case j.Returning():
		a.returning()
	case j.Attempt.Stop != nil:
		a.say(api.NotIdle, "is being stopped on %s: %s", a.hosts(), sentence(cmp.Or(j.Attempt.Stop.Reason, string(j.Attempt.Stop.Cause))))
	case j.Attempt.Pause != nil:
		a.say(api.NotIdle, "is suspended on %s: %s", a.hosts(), sentence(j.Attempt.Pause.Reason))
		a.suggest("Let it go on with: roost continue %s", a.Job)
	case j.State == events.Idle:
		a.say(api.NotIdle, "is starting on %s", a.hosts())
	default:
		a.say(api.NotIdle, "is %s on %s", j.State, a.hosts())
	}
}

func (a *answer) hosts() string {
	var hosts []events.HostName
	seen := map[events.HostName]bool{}
	for _, node := range a.job.Attempt.Nodes {
		if !seen[node.Host] {
			seen[node.Host], hosts = true, append(hosts, node.Host)
		}
	}
	return list(hosts)
}

func (a *answer) noLocalHost() {
	a.Never = true
	for _, h := range a.state.Hosts() {
		if needs := a.job.Queue.Needs; h.Open() && h.Class.InDomain(needs) {
			for _, lacking := range (needs.Features &^ h.Class.Features).All() {
				a.say(api.NoMatchingHost, "cannot run: it is a local job, and no host beside its files can %s", lacking.Does)
				a.suggest("Have an admin upgrade the agent on %s.", h.Name)
				return
			}
		}
	}
	if domain := a.job.Queue.Domain; domain != "" {
		a.say(api.NoMatchingHost, "cannot run: it is a local job, and no open host is in its filesystem domain, %q", domain)
	} else {
		a.say(api.NoMatchingHost, "cannot run: it is a local job, and the pool has no open host")
	}
	a.suggest("Start an agent beside its files; one with --cpus 0 takes only local jobs.")
}

// fits explains a job that nothing is in the way of.
func (a *answer) fits() {
	if a.state.Config.Policy == events.PolicyFCFS {
		a.say(api.FairShare, "is waiting for its turn: it has room, but the pool starts jobs strictly in order of arrival")
		return
	}
	a.say(api.FairShare, "is waiting for its turn: it has room, and starts unless a job ahead of it takes that first")
	if a.job.Queue.Universe == events.Parallel {
		a.detail("Parallel jobs start only while some server runs the dedicated service.")
	}
}
