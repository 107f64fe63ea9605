package policy

import (
	"math"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// manySlots is how many changed slots make it cheaper to try every lane again
// than to compare each lane with each of them.
const manySlots = 16

// setWait notes what a lane with a listed entry waits for.
func (b *backlog) setWait(l *lane, w wait) {
	b.count(l, -1)
	l.wait = w
	b.count(l, 1)
	if w == waitRoom {
		b.timed, b.sized = b.timed || l.reads(readsClock), b.sized || l.reads(readsFree)
	}
}

// bar takes an entry out of all passes until the pool changes in some way.
func (b *backlog) bar(e *entry, until bar) {
	b.unlist(e)
	e.barred = true
	b.barred[until] = append(b.barred[until], e)
}

func (b *backlog) unbar(kinds ...bar) {
	for _, kind := range kinds {
		for _, e := range b.barred[kind] {
			e.barred = false
			b.refresh(e)
		}
		b.barred[kind] = nil
	}
}

// rouse gives another try to the lanes with some wait that pass a test. If the
// test is about some slots, dormant lanes that ignore those are spared it.
func (b *backlog) rouse(w wait, slots []*slot, test func(*lane) bool) {
	for _, u := range b.waiting {
		if d := &u.dormitory; len(d.lanes) > 0 && (slots == nil || !d.ignores(slots)) {
			for _, l := range slices.Backward(d.lanes) {
				if l.wait == w && test(l) {
					l.awaken()
				}
			}
		}
		for _, l := range u.lanes {
			if l.wait == w && test(l) {
				b.setWait(l, waitNothing)
			}
		}
	}
}

func (b *backlog) poolChanged(change *poolChange) {
	if change.newKind {
		b.unbar(barNewKind)
	}
	if change.opened {
		b.unbar(barNewSlot, barClock)
	}
	if len(change.gained) > 0 {
		b.rouse(waitRoom, change.gained, func(l *lane) bool { return b.couldUse(l, change.gained) })
	}
	if b.sized && len(change.all) > 0 {
		// A job may want a slot because it has less free.
		b.rouse(waitRoom, change.all, func(l *lane) bool { return l.reads(readsFree) && b.couldUse(l, change.all) })
	}
}

func (b *backlog) couldUse(l *lane, slots []*slot) bool {
	if len(slots) > manySlots || l.key.alone != nil {
		return true
	}
	return slices.ContainsFunc(slots, func(sl *slot) bool {
		if !sl.free.Covers(l.least) {
			return false
		}
		// What is not known yet is left to the pass, which has the budget for it.
		v, known := l.profiles[0].recall(sl, sl.free)
		return !known || v.matches || l.profiles[0].readsClock
	})
}

func (b *backlog) clockTicked() {
	b.unbar(barClock)
	if b.timed {
		b.timed = false
		b.rouse(waitRoom, nil, func(l *lane) bool { return l.reads(readsClock) })
	}
}

// watchLimit has jobs tried again when more of a limit is left than now.
func (b *backlog) watchLimit(name events.LimitName, left projection.Millionths) {
	b.limits[name] = limitSeen{size: limitSize(b.state, name), left: left}
}

func (b *backlog) limitsChanged() {
	var grew, freed bool
	for name, seen := range b.limits {
		size := limitSize(b.state, name)
		left := size - b.state.LimitInUse(name)
		grew, freed = grew || size > seen.size, freed || left > seen.left
		b.limits[name] = limitSeen{size, left}
	}
	if grew {
		b.unbar(barLimit)
	}
	if grew || freed {
		b.rouse(waitLimit, nil, func(*lane) bool { return true })
		if len(b.barred[barLimit]) == 0 {
			clear(b.limits)
		}
	}
}

// limitSize is vast for a limit that has no size.
func limitSize(s *projection.State, name events.LimitName) projection.Millionths {
	if size, limited := s.LimitSize(name); limited {
		return size
	}
	return math.MaxInt64
}
