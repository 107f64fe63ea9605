package explain

import (
	"cmp"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/feature"
)

// infeasible explains a job that would not fit if nothing ran.
func (a *answer) infeasible() {
	f, s := a.tightest(func(sl *projection.Slot) (events.Resources, projection.GPUSet) { return sl.Total, sl.AllGPUs })
	closed := f.all[0].only
	// A host that comes back, or the time of day, may yet let it run.
	faulty := a.gpuFault(f.part.Request)
	a.Never = closed == 0 && !f.match.Env.ClockRead && faulty == nil
	cannot := "cannot run for now"
	if a.Never {
		cannot = "can never run"
	}
	switch {
	case f.hosts == 0:
		a.say(api.NoMatchingHost, "cannot run yet: the pool has no host with a slot")
		a.suggest("Start roost agent on a host.")
		return
	case len(f.matching) == 0 || closed > 0 && f.size().left == 0:
		a.noMatch(f, cannot)
	case s == nil && a.job.Queue.OneGroup:
		a.say(api.TooLarge, "%s: it must stay in one ParallelSchedulingGroup, and none has room for its %s", cannot, count(a.job.Queue.Nodes(), "node"))
		a.suggest("Ask for fewer nodes, or leave out WantParallelSchedulingGroups.")
	case s == nil:
		a.say(api.TooLarge, "%s: each of its parts fits the pool, but not all at once", cannot)
		a.suggest("Ask for fewer nodes.")
	default:
		a.tooLarge(s, cannot)
	}
	a.showFunnel(f)
	if f.part.Profile.RequireGPUs != nil {
		a.nameGPUs()
	}
	if faulty != nil {
		a.detail("%s cannot find its GPUs: %s.", faulty.Name, sentence(faulty.GPUFault()))
		a.suggest("Have an admin mend the GPU driver on %s.", faulty.Name)
	}
	if closed > 0 {
		a.detail("%s that could take it %s %s.", count(closed, "host"), choose(closed, "is", "are"), a.closed())
		a.nameWindow()
	}
}

// gpuFault returns a host that may have GPUs for a request, though it does not offer them.
func (a *answer) gpuFault(request events.Resources) *projection.Host {
	for _, h := range a.state.Hosts() {
		if request.GPUs > 0 && h.Open() && h.GPUFault() != "" {
			return h
		}
	}
	return nil
}

func (a *answer) noMatch(f *funnel, cannot string) {
	if f.all[0].only > 0 {
		a.say(api.NoMatchingHost, "%s: every host that could take it is %s", cannot, a.closed())
		a.suggest("Have an admin undrain one, or start its agent again.")
		if a.anyUnhealthy() {
			a.suggest("Have an admin mend one, undrain one, or start its agent again.")
		}
		return
	}
	at := slices.IndexFunc(f.all, func(c *condition) bool { return c.left == 0 })
	if c := f.all[at]; c.met == 0 {
		a.say(api.NoMatchingHost, "%s: no host %s", cannot, c.one)
	} else {
		a.say(api.NoMatchingHost, "%s: no host that meets its other conditions %s", cannot, c.one)
	}
	switch best := slices.MaxFunc(f.all[:len(f.all)-1], func(a, b *condition) int { return cmp.Compare(a.only, b.only) }); {
	case best.only == 0:
	case best.advice != "":
		a.suggest("%s", best.advice)
	case best.clause != nil:
		a.suggest("Without %s in its requirements, %s could take it.", shorten(best.clause.String()), count(best.only, "host"))
	case feature.Software(best.attribute) != "":
		a.suggest("Have an admin install %s, or mend it where a host has ContainerOfflineReason: only %s is missing from %s.",
			feature.Software(best.attribute), best.attribute, count(best.only, "host"))
	case best.attribute != "":
		a.suggest("Have an admin upgrade an agent: only %s is missing from %s.", best.attribute, count(best.only, "host"))
	case best == f.start():
		a.suggest("Only START keeps it off %s: see what that asks of a job with roost status --json.", count(best.only, "host"))
	case a.job.Queue.Domain != "" && best == f.all[2]:
		a.suggest("With should_transfer_files = IF_NEEDED, %s could take it.", count(best.only, "host"))
	default:
		a.suggest("Have an admin set DedicatedScheduler on a host.")
	}
}

func (a *answer) tooLarge(s *shortage, cannot string) {
	a.Shortage = &s.WhyShortage
	if s.NodesFit > 0 || s.Most >= s.Needed {
		a.say(api.TooLarge, "%s: it needs %s of %s, and the hosts that match it have room for %d",
			cannot, count(s.Nodes, "node"), s.amount(s.Needed), s.NodesFit)
		if s.NodesFit > 0 {
			a.suggest("Lower machine_count to %d.", s.NodesFit)
		}
		return
	}
	if s.Most == 0 {
		a.say(api.TooLarge, "%s: it needs %s, and no host that matches it has any", cannot, s.amount(s.Needed))
		a.suggest("Leave out %s.", s.command)
		return
	}
	a.say(api.TooLarge, "%s: it needs %s in one slot, and the most that one has is %d (%s)", cannot, s.amount(s.Needed), s.Most, s.Host)
	if s.lowered > 0 {
		a.suggest("Lower %s to %d.", s.command, s.lowered)
	} else {
		a.suggest("Lower %s to %d, and ask for less in other ways too.", s.command, s.Most)
	}
}
