package policy

import (
	"slices"
	"sort"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// hold is what one pass sets aside for a job whose turn it is. Most holds never
// stand in a job's way, so one is worked out only when it might.
type hold struct {
	entry *entry
	job   events.JobID
	// stored is the job's reservation in the log, or nil.
	stored *events.ReservationMade
	// overdue says that it may be tightened, and shutOut that no share then counts against it.
	overdue, shutOut bool
	// wantsSlots is false while the job waits for a limit.
	wantsSlots bool

	workedOut        bool
	start            time.Time
	slots            []*heldSlot
	strict, preempts bool
	// tight says that only brief jobs count as ending in time.
	tight bool
	// contested says that a later job could have used some of it.
	contested bool
}

// heldSlot is a hold's part of a slot.
type heldSlot struct {
	hold   *hold
	slot   *slot
	amount events.Resources
	// spare is for jobs that will still run when the hold's job starts, and
	// passable for all that pass a strict hold.
	spare, passable events.Resources
}

// leaves returns how much of some room a job with a term may take.
func (hs *heldSlot) leaves(room events.Resources, t term) events.Resources {
	if hs.hold.outlastedBy(t) {
		room = lesser(room, hs.spare)
	}
	if hs.hold.strict {
		room = lesser(room, hs.passable)
	}
	return room
}

func (hs *heldSlot) take(amount events.Resources, t term) {
	hs.passable = hs.passable.Minus(amount)
	if hs.hold.outlastedBy(t) {
		hs.spare = hs.spare.Minus(amount)
	}
}

// outlastedBy reports whether a waiting job must be taken to run beyond the hold's start.
func (h *hold) outlastedBy(t term) bool { return t.end.After(h.start) || h.tight && !t.brief }

// passedBy reports whether a job began while this one had its reservation.
func (h *hold) passedBy(t term) bool { return h.stored != nil && t.began.After(h.stored.Since) }

// territory stands for the slots that some jobs can use. Each has one hold at a
// time: more would idle more of it, and start nobody sooner.
type territory struct {
	profile *projection.Profile
	domain  string
	gpus    bool
}

func (ps *pass) newHold(e *entry, wantsSlots bool) *hold {
	h := &hold{entry: e, job: e.head, stored: ps.reservation(e.head), wantsSlots: wantsSlots}
	h.strict = h.stored != nil && h.stored.Strict && !h.stored.Preempts
	return h
}

// reservation returns a job's reservation if it still counts.
func (ps *pass) reservation(id events.JobID) *events.ReservationMade {
	if r := ps.state.Reservation(id); r != nil && ps.now.Before(r.Expires) {
		return r
	}
	return nil
}

// hold gives a waiting job a hold, unless an earlier job has one on the same.
func (ps *pass) hold(e *entry, wantsSlots bool) {
	where := territory{e.Parts[0].Profile, e.Domain, e.request().GPUs > 0}
	if wantsSlots && (ps.territories[where] || len(ps.territories) >= maxHolds) {
		// An overdue job keeps the limits that it has gathered while it waits for its turn at slots.
		if r := ps.reservation(e.head); r == nil || len(r.Limits) == 0 || !ps.isOverdue(e) {
			return
		}
		wantsSlots = false
	}
	var limits []*limit
	for lim := range ps.limitsOf(e) {
		if lim.hold == nil {
			limits = append(limits, lim)
		} else if !wantsSlots {
			return
		}
	}
	h := ps.newHold(e, wantsSlots)
	h.overdue, h.shutOut = ps.policy == events.PolicyDefault && ps.isOverdue(e), e.lane.user.standing == shutOut
	for _, lim := range limits {
		lim.hold = h
	}
	if wantsSlots {
		put(&ps.territories, where, true)
		ps.pending = append(ps.pending, h)
	}
	ps.holds = append(ps.holds, h)
}

// workOutRivals works out the holds that could want any of some lots, and
// reports whether there were any.
func (ps *pass) workOutRivals(lots []lot) (some bool) {
	for i := 0; i < len(ps.pending); i++ {
		h := ps.pending[i]
		if slices.ContainsFunc(lots, func(l lot) bool { return ps.suits(h.entry, l.slot) }) {
			ps.workOut(h)
			i, some = i-1, true
		}
	}
	return some
}

// suits reports whether some part of a job could run on the slot if it were empty.
func (ps *pass) suits(e *entry, sl *slot) bool {
	for i, part := range e.Parts {
		if sl.kind != nil && sl.Total.Covers(part.Request) && ps.matcher.judge(e.lane, i, sl, sl.Total).matches {
			return true
		}
	}
	return false
}

// workOut chooses the hold's time and slots.
func (ps *pass) workOut(h *hold) {
	if h.workedOut {
		return
	}
	h.workedOut, h.start = true, ps.limitsReady(h.entry)
	ps.pending = slices.DeleteFunc(ps.pending, func(other *hold) bool { return other == h })
	var slots []*slot
	if h.wantsSlots {
		slots = ps.candidates(h)
	}
	ps.tighten(h, slots)
	if start, lots := ps.earliest(h, slots); lots != nil {
		h.start = start
		ps.holdSlots(h, lots)
	}
	ps.holdLimits(h)
}

// candidates returns the slots among which a hold is chosen: those that it had,
// those with the most room, and enough others. That is all of a small pool.
func (ps *pass) candidates(h *hold) []*slot {
	const sample = 32
	e := h.entry
	var slots []*slot
	chosen := map[*slot]bool{}
	wantedSlots, wantedNodes := sample+2*e.Nodes(), e.Nodes()
	add := func(sl *slot) bool {
		if sl != nil && sl.held == nil && ps.suits(e, sl) && !chosen[sl] {
			chosen[sl], slots = true, append(slots, sl)
			wantedNodes -= min(sl.fits(sl.Total, e.request()), e.Nodes())
		}
		return len(slots) < wantedSlots || wantedNodes > 0 || len(e.Parts) > 1
	}
	if h.stored != nil {
		for _, reserved := range h.stored.Slots {
			add(ps.pool.find(reserved.Host, reserved.Slot))
		}
	}
	if h.strict && wantedNodes <= 0 && len(e.Parts) == 1 {
		// Its wait is bounded only if it never trades a slot for another that is busy.
		ps.pool.withRoom(e.request(), func(sl *slot) bool { return !ps.matcher.judge(e.lane, 0, sl, sl.free).matches || add(sl) })
		return slots
	}
	more := true
	ps.pool.roomy.Descend(func(sl *slot) bool {
		more = add(sl)
		return more
	})
	for _, sl := range ps.pool.byName() {
		if !more || !add(sl) {
			break
		}
	}
	return slots
}

func (ps *pass) offersOnce(slots []*slot, gone func(term) bool) []offer {
	offers := make([]offer, len(slots))
	for i, sl := range slots {
		room := ps.roomOnce(sl, gone)
		offers[i] = offer{sl, room, room}
	}
	return offers
}

// earliest returns when, from the hold's start on, its job is expected to fit
// some slots, and where.
func (ps *pass) earliest(h *hold, slots []*slot) (time.Time, []lot) {
	// Where there is a choice, a strict hold keeps what is free already, and
	// another leaves that to other jobs.
	slices.SortFunc(slots, func(a, b *slot) int {
		order := byFit(a.free, b.free)
		if h.strict {
			order = -order
		}
		if order == 0 {
			return byName(a, b)
		}
		return order
	})
	moments := []time.Time{h.start}
	for _, sl := range slots {
		for r := range ps.releases(sl) {
			if r.end.After(h.start) {
				moments = append(moments, r.end)
			}
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	var lots []lot
	first := sort.Search(len(moments), func(i int) bool {
		found := ps.assign(h.entry, ps.offersOnce(slots, endsBy(moments[i])), false)
		if found != nil {
			lots = found
		}
		return found != nil
	})
	return moments[min(first, len(moments)-1)], lots
}

func (ps *pass) holdSlots(h *hold, lots []lot) {
	for _, l := range lots {
		sl := l.slot
		if sl.held == nil {
			ps.pool.touch(sl)
			sl.held = &heldSlot{
				hold: h, slot: sl,
				spare:    ps.roomOnce(sl, endsBy(h.start)),
				passable: ps.roomOnce(sl, func(t term) bool { return !h.passedBy(t) }),
			}
			h.slots = append(h.slots, sl.held)
		}
		hs, amount := sl.held, l.takes(h.entry)
		hs.amount, hs.spare, hs.passable = hs.amount.Plus(amount), hs.spare.Minus(amount), hs.passable.Minus(amount)
		if lane := h.entry.lane; lane.reads(readsFree) && !ps.matcher.judge(lane, l.part, sl, hs.amount).matches {
			// Its requirements want more to be free than it takes.
			hs.spare, hs.passable = events.Resources{}, events.Resources{}
		}
	}
}
