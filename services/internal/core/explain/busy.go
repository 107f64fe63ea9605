package explain

import (
	"math"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// busy explains a job that would fit, if other jobs did not hold what it needs.
func (a *answer) busy() {
	free := func(sl *projection.Slot) (events.Resources, projection.GPUSet) {
		return match.Available(sl, a.now), sl.FreeGPUs()
	}
	f, s := a.tightest(free)
	part := f.part
	if s == nil {
		switch q := a.job.Queue; {
		case q.OneGroup:
			a.say(api.ResourcesBusy, "is waiting for room: no one ParallelSchedulingGroup has its %s free", count(q.Nodes(), "node"))
		case q.LimitsByHost:
			a.say(api.ResourcesBusy, "is waiting for room: where there is some, too little is left of the limits that its concurrency_limits_expr names")
		case q.PartCount() > 1:
			a.say(api.ResourcesBusy, "is waiting for room: each of its parts fits on what is free, but not all at once")
		default:
			a.say(api.ResourcesBusy, "is waiting for room: its requirements, or START, do not hold for what the slots have free")
		}
		a.showFunnel(f)
		return
	}
	if s.Holders = holdersOf(s, f.matching); f.shortOfKind(s) {
		s.Holders = f.holdersOfKind(s)
		s.noun, s.unit, s.units = "GPUs of the kind that it requires", "suitable GPU", "suitable GPUs"
	}
	a.Shortage = &s.WhyShortage
	a.sayShortage(s)
	roomy := hostsWithRoom(part, f.matching, f.usable(free))
	a.showFunnel(f, &condition{one: "has room for " + nodeOrIt(s), many: "have room for " + nodeOrIt(s), left: roomy, met: roomy})
	a.nameHolders(s.Holders, choose(f.start().left, "its ", "their ")+s.amount(s.Total))
	a.nameRefusal(f.matching)
	if a.found.Behind != nil {
		a.behind()
	} else if a.found.Quota != nil {
		a.behindGroup()
	}
}

func nodeOrIt(s *shortage) string { return choose(s.Nodes, "it", "a node") }

func (a *answer) sayShortage(s *shortage) {
	switch {
	case s.Nodes > 1:
		a.say(api.ResourcesBusy, "is waiting for %s: it needs %s of %s, and there is room for %d",
			s.noun, count(s.Nodes, "node"), s.amount(s.Needed), s.NodesFit)
		if s.NodesFit > 0 {
			a.suggest("With machine_count = %d it would fit on what is free.", s.NodesFit)
		}
	case s.Most <= 0:
		a.say(api.ResourcesBusy, "is waiting for %s: it needs %s, and the hosts that match it have none free", s.noun, s.figure(s.Needed))
	default:
		a.say(api.ResourcesBusy, "is waiting for %s: it needs %s on one host, and the most that is free is %s (%s)",
			s.noun, s.figure(s.Needed), s.figure(s.Most), s.Host)
		if s.lowered > 0 {
			a.suggest("With %s = %d it would fit on what is free on %s.", s.command, s.lowered, s.loweredOn)
		}
	}
}

func holdersOf(s *shortage, slots []*projection.Slot) []api.WhyHolder {
	users := newHolders()
	for _, sl := range slots {
		for _, c := range sl.Claims {
			if amount := s.of(c.Resources); c.Job != nil && amount > 0 {
				users.add(c.Job, float64(amount))
			}
		}
	}
	return users.largest()
}

func hostsWithRoom(part projection.Part, slots []*projection.Slot, room func(*projection.Slot) events.Resources) (hosts int) {
	var last *projection.Host
	for _, sl := range slots {
		if sl.Host != last && match.NodesThatFit(sl, room(sl), part.Request) > 0 {
			hosts, last = hosts+1, sl.Host
		}
	}
	return hosts
}

func (a *answer) nameRefusal(slots []*projection.Slot) {
	for _, sl := range slots {
		if a.now.Before(sl.RefusedUntil) {
			a.detail("%s has just refused a job, and gets none for a moment: %s.", sl.Name, sentence(sl.Refusal))
			return
		}
	}
}

// behind puts fair share first: the next room to come free is not for this job.
func (a *answer) behind() {
	share := a.found.Share
	a.Share = &api.WhyShare{
		Account: a.state.ShortName(a.job.Queue.Account), CPUs: int(math.Ceil(share.Held)), Due: math.Round(share.Due*10) / 10, Behind: a.state.ShortName(a.found.Behind),
	}
	a.Details = append([]string{a.Summary}, a.Details...)
	a.say(api.FairShare, "is waiting for its turn: %s holds %s, which is all of a fair share for now, so %s goes first",
		a.Share.Account, a.weight(share.Held), a.Share.Behind)
}
