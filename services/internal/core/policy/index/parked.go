package index

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// An account with more than manySets has only its first firstSets take turns
// while they are known to wait, since only those could get a reservation. This is
// the one shortcut that can change a plan: for a while, a reservation may go to a
// job other than the one whose turn it is.
const manySets, firstSets = 256, 32

// parked has the rest of an account's waiting sets, which passes leave out until
// what they wait for changes.
type parked struct {
	sets []*Set
	// until is when they all take a turn again, since their order may have changed.
	until time.Time
	// waited counts the account's sets that this pass has found to wait.
	waited int
	// least is no more than any of them asks for.
	least events.Resources
}

// Sets begins the account's part in a pass, and returns the sets that take turns
// in it. One that turns out to be empty gives its place to the last.
func (a *Account) Sets(now time.Time) []*Set {
	if a.parked.waited = 0; !now.Before(a.parked.until) {
		a.parked.unparkAll()
	}
	return a.sets
}

// Waited notes that the set has had its turn, and has a Wait. If enough others
// went before it, it is parked until that ends, and for no longer than until.
func (s *Set) Waited(until time.Time) {
	a, p := s.Account, &s.Account.parked
	if p.waited++; p.waited <= firstSets || a.all <= manySets || len(a.sets) == 1 || s.parked {
		return
	}
	if len(p.sets) == 0 {
		p.least, p.until = s.Least, until
	}
	p.least = p.least.Min(s.Least)
	if s.key.alone != nil {
		p.least = events.Resources{}
	}
	leave(&a.sets, s)
	join(&p.sets, s)
	s.parked = true
}

func (s *Set) unpark() {
	if s.parked {
		s.parked = false
		leave(&s.Account.parked.sets, s)
		join(&s.Account.sets, s)
	}
}

func (p *parked) unparkAll() {
	for len(p.sets) > 0 {
		p.sets[len(p.sets)-1].unpark()
	}
}

// couldUse reports whether some parked set might use one of some slots.
func (p *parked) couldUse(slots []*Slot) bool {
	return slices.ContainsFunc(slots, func(sl *Slot) bool { return sl.Room.Covers(p.least) })
}

func join(sets *[]*Set, s *Set) { s.place, *sets = len(*sets), append(*sets, s) }

func leave(sets *[]*Set, s *Set) {
	all, last := *sets, len(*sets)-1
	all[s.place], all[last].place = all[last], s.place
	*sets = slices.Delete(all, last, last+1)
}
