package index

import (
	"math"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Wait is what all of a set's jobs are known to wait for. They keep their turns,
// for the sake of their reservations, but are spared a search.
type Wait uint8

// The waits.
const (
	Nothing Wait = iota
	ForRoom
	ForLimit
)

// Until is the change that could let a job run which cannot run on the pool as it is.
type Until uint8

// The changes.
const (
	UntilNewKind Until = iota
	UntilNewSlot
	UntilNextSecond
	UntilLimitGrows
	untils
)

// manySlots is how many changed slots make it cheaper to try every set again
// than to compare each set with each of them.
const manySlots = 16

// waits is what the backlog watches for the jobs that could not start.
type waits struct {
	// hopeful counts the sets with a job to try and no Wait.
	hopeful  int
	excluded [untils][]*Queue
	// limits has what was last seen of each limit that jobs wait for.
	limits map[events.LimitName]limitSeen
	// reads is of the sets that wait for room. The clock counts for this second.
	reads  Reads
	second int64
}

type limitSeen struct{ size, left projection.Millionths }

// SetWait notes what a set with a job to try waits for.
func (b *Backlog) SetWait(s *Set, w Wait) {
	b.count(s, -1)
	s.Wait = w
	b.count(s, 1)
	if w == ForRoom {
		for _, p := range s.profiles {
			b.reads |= p.reads
		}
	}
}

// Exclude takes a queue out of all passes until the pool changes in some way.
func (b *Backlog) Exclude(q *Queue, until Until) {
	b.unlist(q)
	q.excluded = true
	b.excluded[until] = append(b.excluded[until], q)
}

// Timed reports whether the next second may let some job start.
func (b *Backlog) Timed() bool {
	return b.reads&ReadsClock != 0 || len(b.excluded[UntilNextSecond]) > 0
}

// WatchLimit has jobs tried again when more of a limit is left than now.
func (b *Backlog) WatchLimit(name events.LimitName, left projection.Millionths) {
	put(&b.limits, name, limitSeen{size: limitSize(b.state, name), left: left})
}

// TakeLimit notes what a planned start leaves of a limit.
func (b *Backlog) TakeLimit(name events.LimitName, left projection.Millionths) {
	if _, watched := b.limits[name]; watched {
		b.WatchLimit(name, left)
	}
}

// wake ends the waits and exclusions that a change or the time may have ended.
func (b *Backlog) wake(change *slotsChange, now time.Time) {
	if change.newKind {
		b.include(UntilNewKind)
	}
	if change.opened {
		b.include(UntilNewSlot)
		b.include(UntilNextSecond)
	}
	if len(change.gained) > 0 {
		b.endWaits(ForRoom, change.gained, func(s *Set) bool { return s.couldUse(change.gained) })
	}
	if b.reads&ReadsRoom != 0 && len(change.all) > 0 {
		// A job may want a slot because it has less free.
		b.endWaits(ForRoom, change.all, func(s *Set) bool { return s.Reads(ReadsRoom) && s.couldUse(change.all) })
	}
	b.wakeForLimits()
	if now.Unix() == b.second {
		return
	}
	b.second = now.Unix()
	b.include(UntilNextSecond)
	if b.reads&ReadsClock != 0 {
		b.reads &^= ReadsClock
		b.endWaits(ForRoom, nil, func(s *Set) bool { return s.Reads(ReadsClock) })
	}
}

func (b *Backlog) wakeForLimits() {
	var grew, freed bool
	for name, seen := range b.limits {
		size := limitSize(b.state, name)
		left := size - b.state.LimitInUse(name)
		grew, freed = grew || size > seen.size, freed || left > seen.left
		b.limits[name] = limitSeen{size, left}
	}
	if grew {
		b.include(UntilLimitGrows)
	}
	if grew || freed {
		b.endWaits(ForLimit, nil, func(*Set) bool { return true })
		if len(b.excluded[UntilLimitGrows]) == 0 {
			clear(b.limits)
		}
	}
}

func (b *Backlog) include(until Until) {
	for _, q := range b.excluded[until] {
		q.excluded = false
		b.refresh(q)
	}
	b.excluded[until] = nil
}

// endWaits gives another try to the sets with some wait that pass a test. If the
// test is about some slots, parked sets that could not use those are spared it.
func (b *Backlog) endWaits(w Wait, slots []*Slot, test func(*Set) bool) {
	for _, a := range b.waiting {
		if p := &a.parked; len(p.sets) > 0 && (slots == nil || p.couldUse(slots)) {
			for _, s := range slices.Backward(p.sets) {
				if s.Wait == w && test(s) {
					s.unpark()
				}
			}
		}
		for _, s := range a.sets {
			if s.Wait == w && test(s) {
				b.SetWait(s, Nothing)
			}
		}
	}
}

func (s *Set) couldUse(slots []*Slot) bool {
	if len(slots) > manySlots || s.key.alone != nil {
		return true
	}
	return slices.ContainsFunc(slots, func(sl *Slot) bool {
		if !sl.Room.Covers(s.Least) {
			return false
		}
		// What is not known yet is left to the pass, which has the budget for it.
		v, known := s.profiles[0].recall(sl, sl.Room)
		return !known || v.Matches || s.Reads(ReadsClock)
	})
}

// limitSize is vast for a limit that has no size.
func limitSize(s *projection.State, name events.LimitName) projection.Millionths {
	if size, limited := s.LimitSize(name); limited {
		return size
	}
	return math.MaxInt64
}
