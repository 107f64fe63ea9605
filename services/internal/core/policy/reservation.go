package policy

import (
	"slices"
	"sort"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// reservation is what one pass sets aside for a job whose turn it is, and that
// cannot start. Most never stand in a job's way, so one is worked out only when it might.
type reservation struct {
	queue *index.Queue
	job   events.JobID
	// logged is the job's reservation in the log, or nil.
	logged *events.ReservationMade
	// overdue says that it may be tightened, and shutOut that no share then counts against it.
	overdue, shutOut bool
	// wantsSlots is false while the job waits for a limit.
	wantsSlots bool

	workedOut        bool
	start            time.Time
	slots            []*reservedSlot
	strict, preempts bool
	// tight says that only brief jobs count as ending in time.
	tight bool
	// contested says that a later job could have used some of it.
	contested bool
}

// reservations is those of one pass.
type reservations struct {
	// made is in order of turn, and pending has those not yet worked out.
	made, pending []*reservation
	reserved      map[*index.Slot]*reservedSlot
	demands       []demand
	// mustRecord counts those, from the first, that the log needs though nothing contests them.
	mustRecord int
	// fulfilled has the jobs whose start ends their reservation in the log.
	fulfilled map[events.JobID]bool
}

// demand is what makes jobs want the same slots. Each has one reservation at a
// time: more would idle more of those slots, and start nobody sooner.
type demand struct {
	profile *projection.Profile
	needs   projection.Needs
	scarce  events.Resources
}

func demandOf(q *index.Queue) demand {
	d := demand{q.Part(0).Profile, q.Needs, q.Request().Scarce()}
	// Serial jobs and gangs compete for the same slots.
	d.needs.Universe = ""
	return d
}

// logged returns a job's reservation in the log, if it still counts.
func (ps *pass) logged(id events.JobID) *events.ReservationMade {
	if r := ps.state.Reservation(id); r != nil && ps.now.Before(r.Expires) {
		return r
	}
	return nil
}

func (ps *pass) newReservation(q *index.Queue, wantsSlots bool) *reservation {
	r := &reservation{queue: q, job: q.Next, logged: ps.logged(q.Next), wantsSlots: wantsSlots}
	r.strict = r.logged != nil && r.logged.Strict && !r.logged.Preempts
	return r
}

// reserve gives a waiting job a reservation, unless an earlier job has one on the same.
func (ps *pass) reserve(q *index.Queue, wantsSlots bool) {
	if ps.policy == events.PolicyFCFS {
		return
	}
	if wantsSlots && (len(ps.demands) >= maxReservations || slices.Contains(ps.demands, demandOf(q))) {
		// An overdue job keeps the limits that it has gathered while it waits for its turn at slots.
		if logged := ps.logged(q.Next); logged == nil || len(logged.Limits) == 0 || !ps.isOverdue(q) {
			return
		}
		wantsSlots = false
	}
	var limits []*limit
	for lim := range ps.limitsOf(q) {
		if lim.reservation == nil {
			limits = append(limits, lim)
		} else if !wantsSlots {
			return
		}
	}
	r := ps.newReservation(q, wantsSlots)
	r.overdue, r.shutOut = ps.policy == events.PolicyDefault && ps.isOverdue(q), ps.account(q.Account).standing == shutOut
	for _, lim := range limits {
		lim.reservation = r
	}
	if wantsSlots {
		ps.demands, ps.pending = append(ps.demands, demandOf(q)), append(ps.pending, r)
	}
	ps.made = append(ps.made, r)
}

// workOutRivals works out the reservations that could want any of some places,
// and reports whether there were any.
func (ps *pass) workOutRivals(places []placement) (some bool) {
	for i := 0; i < len(ps.pending); i++ {
		r := ps.pending[i]
		if slices.ContainsFunc(places, func(p placement) bool { return ps.suits(r.queue, p.slot) }) {
			ps.workOut(r)
			i, some = i-1, true
		}
	}
	return some
}

// workOut chooses the reservation's time and slots.
func (ps *pass) workOut(r *reservation) {
	if r.workedOut {
		return
	}
	r.workedOut, r.start = true, ps.limitsReady(r.queue)
	ps.pending = slices.DeleteFunc(ps.pending, func(other *reservation) bool { return other == r })
	var slots []*index.Slot
	if r.wantsSlots {
		slots = ps.candidates(r)
	}
	ps.tighten(r, slots)
	if start, places := ps.firstFit(r, slots); places != nil {
		r.start = start
		ps.reserveSlots(r, places)
	}
	ps.reserveLimits(r)
}

// candidates returns the slots among which a reservation is chosen: those that it
// had, those with the most room, and enough others. That is all of a small pool.
func (ps *pass) candidates(r *reservation) []*index.Slot {
	const sample = 32
	q := r.queue
	var slots []*index.Slot
	chosen := map[*index.Slot]bool{}
	wantedSlots, wantedNodes := sample+2*q.Nodes(), q.Nodes()
	add := func(sl *index.Slot) bool {
		if sl != nil && ps.reserved[sl] == nil && ps.suits(q, sl) && !chosen[sl] {
			chosen[sl], slots = true, append(slots, sl)
			wantedNodes -= min(fitsWith(sl, sl.Total, ps.matcher.Judge(q.Set, 0, sl, sl.Total).GPUs(), q.Request()), q.Nodes())
		}
		return len(slots) < wantedSlots || wantedNodes > 0 || q.PartCount() > 1 || q.OneGroup
	}
	if r.logged != nil {
		for _, had := range r.logged.Slots {
			add(ps.slots.Find(had.Host, had.Slot))
		}
	}
	if r.strict && wantedNodes <= 0 && q.PartCount() == 1 {
		// Its wait is bounded only if it never trades a slot for another that is busy.
		ps.slots.WithRoom(q.Request(), func(sl *index.Slot) bool { return !ps.matcher.Judge(q.Set, 0, sl, sl.Room).Matches || add(sl) })
		return slots
	}
	more := true
	ps.slots.Roomiest(func(sl *index.Slot) bool {
		more = add(sl)
		return more
	})
	for _, sl := range ps.slots.All() {
		if !more || !add(sl) {
			break
		}
	}
	return slots
}

// firstFit returns when, from the reservation's start on, its job is expected to
// fit some slots, and where.
func (ps *pass) firstFit(r *reservation, slots []*index.Slot) (time.Time, []placement) {
	// Where there is a choice, a strict reservation keeps what is free already,
	// and another leaves that to other jobs.
	slices.SortFunc(slots, func(a, b *index.Slot) int {
		order := a.Room.CompareRoom(&b.Room)
		if r.strict {
			order = -order
		}
		if order == 0 {
			return index.ByName(a, b)
		}
		return order
	})
	outlooks, moments := ps.outlooks(slots), []time.Time{r.start}
	for _, o := range outlooks {
		for _, back := range o.releases {
			if back.end.After(r.start) {
				moments = append(moments, back.end)
			}
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	var places []placement
	first := sort.Search(len(moments), func(i int) bool {
		found := ps.assign(r.queue, ps.inTime(r.queue, offersOnce(outlooks, endsBy(moments[i])), moments[i]), false)
		if found != nil {
			places = found
		}
		return found != nil
	})
	return moments[min(first, len(moments)-1)], places
}

func (ps *pass) reserveSlots(r *reservation, places []placement) {
	for _, p := range places {
		sl, rs := p.slot, ps.reserved[p.slot]
		if rs == nil {
			o := ps.outlook(sl)
			rs = &reservedSlot{
				reservation: r, slot: sl,
				spare: o.roomOnce(endsBy(r.start)), passable: o.roomOnce(func(other run) bool { return !r.passedBy(other) }),
			}
			put(&ps.reserved, sl, rs)
			r.slots = append(r.slots, rs)
		}
		ps.reserveGPUs(rs, p)
		amount := p.takes(r.queue)
		rs.amount, rs.spare, rs.passable = rs.amount.Plus(amount), rs.spare.Minus(amount), rs.passable.Minus(amount)
		if s := r.queue.Set; s.Reads(index.ReadsRoom) && !ps.matcher.Judge(s, p.part, sl, rs.amount).Matches {
			// Its requirements want more to be free than it takes.
			rs.spare, rs.passable = events.Resources{}, events.Resources{}
		}
	}
}
