package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// slot is a slot as the pass has left it so far.
type slot struct {
	*projection.Slot
	// free is nothing while the slot takes no new work.
	free events.Resources
	// kind is nil while its host is drained or absent.
	kind       *kind
	place      int
	advertised events.Seq
	outlook    outlook
	lowest     lowestRank

	// The rest lasts for one pass.
	touched bool
	planned []release
	held    *heldSlot
}

// fits returns how many nodes of a request some room on the slot takes.
func (sl *slot) fits(room, request events.Resources) int {
	return NodesThatFit(sl.Slot, room, request)
}

// NodesThatFit returns how many nodes of a request some room on a slot takes.
func NodesThatFit(sl *projection.Slot, room, request events.Resources) int {
	switch {
	case !room.Covers(request):
		return 0
	case !sl.Partitionable && room.Covers(sl.Total):
		return 1
	case !sl.Partitionable:
		return 0
	}
	n := room.CPUs / max(request.CPUs, 1)
	if request.Memory > 0 {
		n = min(n, int(room.Memory/request.Memory))
	}
	if request.Disk > 0 {
		n = min(n, int(room.Disk/request.Disk))
	}
	if request.GPUs > 0 {
		n = min(n, room.GPUs/request.GPUs)
	}
	return n
}

// Available returns what a slot offers a new job at a time.
func Available(sl *projection.Slot, now time.Time) events.Resources {
	if !sl.Host.Open() || now.Before(sl.RefusedUntil) {
		return events.Resources{}
	}
	return sl.Free()
}

func byName(a, b *slot) int {
	if a.Host != b.Host {
		return cmp.Compare(a.Host.Name, b.Host.Name)
	}
	return cmp.Compare(a.Number, b.Number)
}

// byFit puts the smallest room first. GPUs count most, so that jobs without
// them keep off the hosts that have them.
func byFit(a, b events.Resources) int {
	switch {
	case a.GPUs != b.GPUs:
		return cmp.Compare(a.GPUs, b.GPUs)
	case a.CPUs != b.CPUs:
		return cmp.Compare(a.CPUs, b.CPUs)
	default:
		return cmp.Compare(a.Memory, b.Memory)
	}
}

// tighter orders slots by best fit. One without a Slot is a search key.
func tighter(a, b *slot) bool {
	if order := byFit(a.free, b.free); order != 0 {
		return order < 0
	}
	return b.Slot != nil && (a.Slot == nil || byName(a, b) < 0)
}

// kind is the open slots that have one class and size.
type kind struct {
	kindKey
	slots []*slot
}

type kindKey struct {
	class         *projection.Class
	total         events.Resources
	partitionable bool
}

// pool indexes the slots.
type pool struct {
	state  *projection.State
	layout uint64
	slots  map[*projection.Slot]*slot
	named  []*slot
	sorted bool
	// roomy has the slots with a free CPU.
	roomy *btree.BTreeG[*slot]
	key   slot
	kinds map[kindKey]*kind
	// kindList is in the order in which they came, which decides nothing.
	kindList []*kind
	// cpus adds up the open slots, and ranking counts those that prefer some jobs to others.
	cpus, ranking int
	// shape changes whenever the open slots do.
	shape   uint64
	touched []*slot
	paused  []*slot
	change  poolChange
}

// poolChange is what became of the slots since the last pass.
type poolChange struct {
	// all changed, and gained have more of something free.
	all, gained []*slot
	// opened says that a slot came or was advertised again, and newKind that
	// there was none like it.
	opened, newKind bool
}

func newPool(s *projection.State) *pool {
	const degree = 16
	return &pool{
		state: s, layout: s.Layout, shape: 1,
		slots: map[*projection.Slot]*slot{}, kinds: map[kindKey]*kind{}, roomy: btree.NewG(degree, tighter),
	}
}

func (p *pool) catchUp(after events.Seq, now time.Time) *poolChange {
	p.change = poolChange{all: p.change.all[:0], gained: p.change.gained[:0]}
	for _, sl := range p.paused {
		p.touch(sl)
	}
	p.paused = p.paused[:0]
	for changed := range p.state.ChangedSlots(after) {
		sl := p.slots[changed]
		if sl == nil {
			sl = &slot{Slot: changed}
			p.slots[changed], p.named, p.sorted = sl, append(p.named, sl), false
		}
		sl.outlook.until, sl.lowest.known = time.Time{}, false
		p.change.all = append(p.change.all, sl)
		p.touch(sl)
	}
	for _, sl := range p.touched {
		p.refresh(sl, now)
	}
	p.touched = p.touched[:0]
	return &p.change
}

// touch has the slot read again from the state before the next pass.
func (p *pool) touch(sl *slot) {
	if !sl.touched {
		sl.touched, p.touched = true, append(p.touched, sl)
	}
}

func (p *pool) refresh(sl *slot, now time.Time) {
	sl.touched, sl.planned, sl.held = false, nil, nil
	altered := sl.advertised != sl.Host.Advertised || (sl.kind != nil) != sl.Host.Open()
	if altered {
		p.classify(sl)
	}
	if now.Before(sl.RefusedUntil) {
		p.paused = append(p.paused, sl)
	}
	free := Available(sl.Slot, now)
	if free.CPUs > 0 && (altered || !sl.free.Covers(free)) {
		p.change.gained = append(p.change.gained, sl)
	}
	p.setFree(sl, free)
}

func (p *pool) setFree(sl *slot, free events.Resources) {
	if free == sl.free {
		return
	}
	if sl.free.CPUs > 0 {
		p.roomy.Delete(sl)
	}
	if sl.free = free; free.CPUs > 0 {
		p.roomy.ReplaceOrInsert(sl)
	}
}

func (p *pool) classify(sl *slot) {
	p.shape++
	sl.advertised = sl.Host.Advertised
	if sl.kind != nil {
		p.leaveKind(sl)
	}
	if !sl.Host.Open() {
		return
	}
	key := kindKey{sl.Class, sl.Total, sl.Partitionable}
	k := p.kinds[key]
	if k == nil {
		k = &kind{kindKey: key}
		p.kinds[key], p.kindList, p.change.newKind = k, append(p.kindList, k), true
	}
	sl.kind, sl.place, k.slots, p.change.opened = k, len(k.slots), append(k.slots, sl), true
	p.count(k, 1)
}

func (p *pool) leaveKind(sl *slot) {
	k, last := sl.kind, len(sl.kind.slots)-1
	k.slots[sl.place], k.slots[last].place = k.slots[last], sl.place
	k.slots, sl.kind = k.slots[:last], nil
	p.count(k, -1)
	if last == 0 {
		delete(p.kinds, k.kindKey)
		p.kindList = slices.DeleteFunc(p.kindList, func(other *kind) bool { return other == k })
	}
}

func (p *pool) count(k *kind, slots int) {
	p.cpus += slots * k.total.CPUs
	if ranks(k.class) {
		p.ranking += slots
	}
}

// byName returns all slots, closed ones too.
func (p *pool) byName() []*slot {
	if !p.sorted {
		slices.SortFunc(p.named, byName)
		p.sorted = true
	}
	return p.named
}

// withRoom visits the slots that have a request free, best fit first, until
// visit returns false.
func (p *pool) withRoom(request events.Resources, visit func(*slot) bool) {
	// Seek past each run of slots that lack CPUs or memory.
	p.key.free = request
	for seek := true; seek; {
		seek = false
		p.roomy.AscendGreaterOrEqual(&p.key, func(sl *slot) bool {
			if sl.free.CPUs >= request.CPUs && sl.free.Memory >= request.Memory {
				return sl.free.Disk < request.Disk || visit(sl)
			}
			p.key.free.GPUs, p.key.free.CPUs, seek = sl.free.GPUs, max(sl.free.CPUs, request.CPUs), true
			return false
		})
	}
}

// find returns a slot by number, or nil.
func (p *pool) find(host events.HostName, number int) *slot {
	if h := p.state.Host(host); h != nil && number >= 1 && number <= len(h.Slots) {
		return p.slots[h.Slots[number-1]]
	}
	return nil
}
