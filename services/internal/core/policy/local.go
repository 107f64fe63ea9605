package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// MaxLocalJobs is how many local jobs one host runs at once.
const MaxLocalJobs = 200

// Places is a host's places for local jobs, as one owner finds them.
type Places struct {
	Host      *projection.Host
	Free, Own int
}

// open reports whether the owner may take another. Nobody takes more than they
// leave, so there is a place for the next user, though no job is stopped for one.
func (p Places) open() bool { return p.Own < p.Free }

// places counts this pass's starts too.
func (ps *pass) places(h *projection.Host, owner events.UserName) Places {
	p := Places{Host: h, Free: MaxLocalJobs}
	count := func(of events.UserName) {
		if p.Free--; of == owner {
			p.Own++
		}
	}
	for _, c := range h.Claims {
		if c.Slot == nil && c.Job != nil {
			count(c.Owner)
		}
	}
	for _, of := range ps.locals[h] {
		count(of)
	}
	return p
}

// placeLocal returns the host for a local job, or nil: one on its submit machine
// if it can, then one without slots, and then the one with the most places free.
func (ps *pass) placeLocal(q *index.Queue) *projection.Host {
	for _, hosts := range [][]*projection.Host{ps.state.HostsOn(q.Machine), ps.state.Hosts()} {
		var best *projection.Host
		var bestMerit int
		for _, h := range hosts {
			if !h.Open() || !h.Class.Suits(q.Needs) || !ps.actsFor(q, h) || !ps.endsInTime(q, h, ps.now) {
				continue
			}
			p := ps.places(h, q.Owner)
			merit := p.Free
			if len(h.Slots) == 0 {
				merit += MaxLocalJobs
			}
			if p.open() && merit > bestMerit && ps.startsLocal(q, h) {
				best, bestMerit = h, merit
			}
		}
		if ps.matcher.OverBudget {
			return nil
		}
		if best != nil {
			return best
		}
	}
	return nil
}

// actsFor reports whether a host's agent may run the owner's local jobs. One that is
// not root would run them, with their environment and token, as its own account.
// That is right only where all agents beside the job's files, open or not, are that account's.
func (ps *pass) actsFor(q *index.Queue, h *projection.Host) bool {
	if manifest.Handles(h.Ad.Account, q.Owner) {
		return true
	}
	mixed, known := ps.mixedDomains[q.Domain]
	if !known {
		mixed = slices.ContainsFunc(ps.state.Hosts(), func(other *projection.Host) bool {
			return other.Class.InDomain(q.Needs) && other.Ad.Account != h.Ad.Account
		})
		put(&ps.mixedDomains, q.Domain, mixed)
	}
	return !mixed
}

// startsLocal reports whether a local job and one of a host's slots, when empty,
// meet each other's requirements and START.
func (ps *pass) startsLocal(q *index.Queue, h *projection.Host) bool {
	if len(h.Slots) == 0 {
		return ps.matcher.Judge(q.Set, 0, ps.matcher.StandIn(h), events.Resources{}).Matches
	}
	return slices.ContainsFunc(h.Slots, func(sl *projection.Slot) bool {
		return ps.matcher.Judge(q.Set, 0, ps.slots.Find(h.Name, sl.Number), sl.Total).Matches
	})
}

func (ps *pass) startLocal(q *index.Queue, r run) bool {
	h := ps.placeLocal(q)
	if h == nil {
		return false
	}
	put(&ps.locals, h, append(ps.locals[h], q.Owner))
	ps.takeLimits(q, r, nil)
	ps.propose(q, []rules.Placement{{Host: h.Name}}, nil)
	return true
}

// inspectLocal finds whether a local job has a host, and if not, what stands in its way.
func (ps *pass) inspectLocal(f *Finding, q *index.Queue) {
	if ps.placeLocal(q) != nil {
		f.Feasible, f.Fits = true, true
		return
	}
	for _, h := range ps.state.Hosts() {
		switch {
		case !h.Open() || !h.Class.Suits(q.Needs):
		case !ps.actsFor(q, h):
			f.OtherAccounts++
		case !ps.startsLocal(q, h):
			f.NotStarted++
		case !ps.endsInTime(q, h, ps.now):
			f.Closing = h
		default:
			if p := ps.places(h, q.Owner); !f.Feasible || p.Free > f.Places.Free {
				f.Feasible, f.Places = true, p
			}
		}
	}
}
