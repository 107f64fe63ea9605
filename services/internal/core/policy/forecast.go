package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// run is the time for which a job is expected to keep what it is given.
type run struct {
	account    *projection.Account
	began, end time.Time
	// brief is set for a waiting job that is brief even at its longest.
	brief bool
}

// release is resources that a job is expected to give back.
type release struct {
	run
	resources events.Resources
	gpus      projection.GPUSet
}

// outlook is what a slot's jobs will give back.
type outlook struct {
	slot     *index.Slot
	releases []release
	// whole says that the jobs with claims are among them, and not only those about to start.
	whole bool
}

func (ps *pass) predict(a *projection.Account, width int) projection.Prediction {
	if len(a.Runs) > 0 {
		return ps.state.Predict(a, width)
	}
	length := cmp.Or(ps.typical, unknownRunTime)
	return projection.Prediction{Least: length, Most: length}
}

// runOf returns the run of the queue's next job, if it were to start now.
func (ps *pass) runOf(q *index.Queue) run { return ps.runFromNow(q.Queue, q.Set.Width) }

// runFromNow counts doubt in favour of backfill: a waiting job is taken at the
// least of its prediction, and a running one at the most. A reservation starts at
// the last of several ends, so it is later than their means say, and what it
// keeps idle until then is lost.
func (ps *pass) runFromNow(q *projection.Queue, width int) run {
	length := projection.Prediction{Least: q.Estimate, Most: q.Estimate}
	if q.Estimate == 0 {
		length = ps.predict(q.Account, width)
	}
	return run{account: q.Account, began: ps.now, end: ps.now.Add(length.Least.Duration()), brief: ps.isBrief(length.Most)}
}

// runSoFar doubles a job's expected length whenever the job outlives it.
func (ps *pass) runSoFar(a *projection.Attempt) run {
	r := run{account: a.Account, began: a.MatchedAt, end: ps.now}
	if a.Stop != nil {
		return r
	}
	length := max(cmp.Or(a.Estimate(), a.Predicted, ps.typical, unknownRunTime).Duration(), time.Millisecond)
	for ran := ps.now.Sub(a.MatchedAt); length <= ran; {
		length *= 2
	}
	if r.end = a.MatchedAt.Add(length); a.Deadline.After(ps.now) && a.Deadline.Before(r.end) {
		r.end = a.Deadline
	}
	return r
}

// foreseeTurns counts the gangs that have their turn as starting now.
func (ps *pass) foreseeTurns() {
	for _, turn := range ps.state.Turns() {
		r := ps.runFromNow(turn.Queue, turn.Queue.Width())
		for _, room := range turn.Slots {
			sl := ps.slots.Find(room.Host, room.Slot)
			ps.foresee(sl, release{r, room.Resources, sl.GPUSetOf(room.GPUIDs)})
		}
		for _, lim := range ps.boundsOf(turn.Queue) {
			lim.starting = append(lim.starting, limitUse{r, ps.asks(turn.Queue, lim.bound)})
		}
		for _, use := range turn.Uses {
			if lim := ps.limit(use.Name); lim != nil {
				lim.starting = append(lim.starting, limitUse{r, use.Amount})
			}
		}
	}
}

// foresee notes a job that is about to start on a slot.
func (ps *pass) foresee(sl *index.Slot, back release) {
	o := ps.partOutlook(sl)
	o.releases = append(o.releases, back)
}

func (ps *pass) partOutlook(sl *index.Slot) *outlook {
	o := ps.forecast[sl]
	if o == nil {
		o = &outlook{slot: sl}
		put(&ps.forecast, sl, o)
	}
	return o
}

func (ps *pass) outlook(sl *index.Slot) *outlook {
	o := ps.partOutlook(sl)
	if o.whole {
		return o
	}
	first := len(ps.releases)
	ps.releases = append(ps.releases, o.releases...)
	var last *projection.Job
	for _, c := range sl.Claims {
		switch c.Job {
		case nil:
		case last:
			back := &ps.releases[len(ps.releases)-1]
			back.resources, back.gpus = back.resources.Plus(c.Resources), back.gpus|sl.GPUSetOf(c.GPUIDs)
		default:
			last, ps.releases = c.Job, append(ps.releases, release{ps.runSoFar(c.Job.Attempt), c.Resources, sl.GPUSetOf(c.GPUIDs)})
		}
	}
	o.releases, o.whole = slices.Clip(ps.releases[first:]), true
	return o
}

func (ps *pass) outlooks(slots []*index.Slot) []*outlook {
	outlooks := make([]*outlook, len(slots))
	for i, sl := range slots {
		outlooks[i] = ps.outlook(sl)
	}
	return outlooks
}

// roomOnce returns what the slot will have free once some of its jobs are gone.
func (o *outlook) roomOnce(gone func(run) bool) events.Resources {
	room := o.slot.Total
	for i := range o.releases {
		if back := &o.releases[i]; !gone(back.run) {
			room = room.Minus(back.resources)
		}
	}
	return room
}

func offersOnce(outlooks []*outlook, gone func(run) bool) []offer {
	offers := make([]offer, len(outlooks))
	for i, o := range outlooks {
		room := o.roomOnce(gone)
		offers[i] = offer{o.slot, room, room, o.gpusOnce(gone)}
	}
	return offers
}

func endsBy(at time.Time) func(run) bool {
	return func(r run) bool { return !r.end.After(at) }
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
