package index

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Slot is a slot as the pass has left it so far.
type Slot struct {
	*projection.Slot
	// Room is what it has free, and nothing while it takes no new work.
	Room events.Resources
	// RoomGPUs says which GPUs those are.
	RoomGPUs projection.GPUSet
	// Kind is nil while its host is not open.
	Kind *Kind

	// place is its index in its kind's slots.
	place      int
	advertised events.Seq
	// claims is valid while ranked is set.
	claims []RankedClaim
	ranked bool
	stale  bool
}

// Fits returns how many nodes of a request some room on the slot takes.
func (sl *Slot) Fits(room, request events.Resources) int {
	return match.NodesThatFit(sl.Slot, room, request)
}

// ByName orders slots by host, and then by number.
func ByName(a, b *Slot) int {
	if a.Host != b.Host {
		return cmp.Compare(a.Host.Name, b.Host.Name)
	}
	return cmp.Compare(a.Number, b.Number)
}

// tighter orders slots by best fit. One without a Slot is a search key.
func tighter(a, b *Slot) bool {
	if order := a.Room.CompareRoom(&b.Room); order != 0 {
		return order < 0
	}
	return b.Slot != nil && (a.Slot == nil || ByName(a, b) < 0)
}

// Kind is the open slots that have one class, size and window. It has at least one.
type Kind struct {
	kindKey
	Slots  []*Slot
	weight projection.Millionths
}

type kindKey struct {
	Class         *projection.Class
	Total         events.Resources
	partitionable bool
	// closes is when its hosts' window begins, or zero.
	closes time.Time
}

func closes(h *projection.Host) time.Time {
	if h.Window == nil {
		return time.Time{}
	}
	return h.Window.At
}

// Slots indexes the pool's slots by their room, their kind and their name.
type Slots struct {
	// Kinds is in the order in which they came, which must decide nothing.
	Kinds []*Kind
	// CPUs adds up the open slots, and Ranking counts those that prefer some jobs to others.
	CPUs, Ranking int
	// Closing counts those whose hosts have a maintenance window ahead.
	Closing int
	// Weight adds up their weights.
	Weight projection.Millionths
	// Version changes whenever the open slots do.
	Version uint64
	// Paused has the slots that have just refused a job.
	Paused []*Slot

	state  *projection.State
	slots  map[*projection.Slot]*Slot
	named  []*Slot
	sorted bool
	// roomy has the slots with a free CPU.
	roomy  *btree.BTreeG[*Slot]
	key    Slot
	kinds  map[kindKey]*Kind
	stale  []*Slot
	change slotsChange
}

// slotsChange is what became of the slots since the last pass.
type slotsChange struct {
	// all changed, and gained have more of something free.
	all, gained []*Slot
	// opened says that a slot came or was advertised again, and newKind that
	// there was none like it.
	opened, newKind bool
}

func newSlots(s *projection.State) *Slots {
	const degree = 16
	return &Slots{state: s, Version: 1, slots: map[*projection.Slot]*Slot{}, kinds: map[kindKey]*Kind{}, roomy: btree.NewG(degree, tighter)}
}

// Find returns a slot by its number, or nil.
func (x *Slots) Find(host events.HostName, number int) *Slot {
	return x.slots[x.state.Slot(host, number)]
}

// All returns the slots in order of name, closed ones too.
func (x *Slots) All() []*Slot {
	if !x.sorted {
		slices.SortFunc(x.named, ByName)
		x.sorted = true
	}
	return x.named
}

// Full reports whether no slot has a CPU free.
func (x *Slots) Full() bool { return x.roomy.Len() == 0 }

// Roomiest visits the slots with a free CPU, worst fit first, until visit returns false.
func (x *Slots) Roomiest(visit func(*Slot) bool) { x.roomy.Descend(visit) }

// WithRoom visits the slots that have a request free, best fit first, until visit returns false.
func (x *Slots) WithRoom(request events.Resources, visit func(*Slot) bool) {
	x.key.Room = request
	for seek := true; seek; {
		seek = false
		x.roomy.AscendGreaterOrEqual(&x.key, func(sl *Slot) bool {
			if next, skip := sl.Room.NextRoom(&request); skip {
				x.key.Room, seek = next, true
				return false
			}
			return !sl.Room.Covers(request) || visit(sl)
		})
	}
}

// Take counts some of a slot's room as taken, for the rest of the pass.
func (x *Slots) Take(sl *Slot, amount events.Resources, gpus projection.GPUSet) {
	x.readAgain(sl)
	sl.RoomGPUs &^= gpus
	x.setRoom(sl, sl.Room.Minus(amount))
}

func (x *Slots) catchUp(after events.Seq, now time.Time) *slotsChange {
	x.change = slotsChange{all: x.change.all[:0], gained: x.change.gained[:0]}
	for _, sl := range x.Paused {
		x.readAgain(sl)
	}
	x.Paused = x.Paused[:0]
	for changed := range x.state.ChangedSlots(after) {
		sl := x.slots[changed]
		if sl == nil {
			sl = &Slot{Slot: changed}
			x.slots[changed], x.named, x.sorted = sl, append(x.named, sl), false
		}
		sl.ranked, x.change.all = false, append(x.change.all, sl)
		x.readAgain(sl)
	}
	for _, sl := range x.stale {
		x.refresh(sl, now)
	}
	x.stale = x.stale[:0]
	return &x.change
}

// readAgain has the slot read from the state before the next pass.
func (x *Slots) readAgain(sl *Slot) {
	if !sl.stale {
		sl.stale, x.stale = true, append(x.stale, sl)
	}
}

func (x *Slots) refresh(sl *Slot, now time.Time) {
	sl.stale = false
	altered := sl.advertised != sl.Host.Advertised || (sl.Kind != nil) != sl.Host.Open() ||
		sl.Kind != nil && !sl.Kind.closes.Equal(closes(sl.Host))
	if altered {
		x.classify(sl)
	}
	if now.Before(sl.RefusedUntil) {
		x.Paused = append(x.Paused, sl)
	}
	room, gpus := match.Available(sl.Slot, now), sl.FreeGPUs()
	if room.CPUs > 0 && (altered || !sl.Room.Covers(room) || gpus&^sl.RoomGPUs != 0) {
		x.change.gained = append(x.change.gained, sl)
	}
	sl.RoomGPUs = gpus
	x.setRoom(sl, room)
}

func (x *Slots) setRoom(sl *Slot, room events.Resources) {
	if room == sl.Room {
		return
	}
	if sl.Room.CPUs > 0 {
		x.roomy.Delete(sl)
	}
	if sl.Room = room; room.CPUs > 0 {
		x.roomy.ReplaceOrInsert(sl)
	}
}

func (x *Slots) classify(sl *Slot) {
	x.Version++
	sl.advertised = sl.Host.Advertised
	if sl.Kind != nil {
		x.leaveKind(sl)
	}
	if !sl.Host.Open() {
		return
	}
	key := kindKey{sl.Class, sl.Total, sl.Partitionable, closes(sl.Host)}
	k := x.kinds[key]
	if k == nil {
		k = &Kind{kindKey: key, weight: x.state.Weigh(sl.Total)}
		x.kinds[key], x.Kinds, x.change.newKind = k, append(x.Kinds, k), true
	}
	sl.Kind, sl.place, k.Slots, x.change.opened = k, len(k.Slots), append(k.Slots, sl), true
	x.count(k, 1)
}

func (x *Slots) leaveKind(sl *Slot) {
	k, last := sl.Kind, len(sl.Kind.Slots)-1
	k.Slots[sl.place], k.Slots[last].place = k.Slots[last], sl.place
	k.Slots, sl.Kind = k.Slots[:last], nil
	x.count(k, -1)
	if last == 0 {
		delete(x.kinds, k.kindKey)
		x.Kinds = slices.DeleteFunc(x.Kinds, func(other *Kind) bool { return other == k })
	}
}

func (x *Slots) count(k *Kind, slots int) {
	x.CPUs += slots * k.Total.CPUs
	x.Weight += projection.Millionths(slots) * k.weight
	if !k.closes.IsZero() {
		x.Closing += slots
	}
	if Ranks(k.Class) {
		x.Ranking += slots
	}
}
