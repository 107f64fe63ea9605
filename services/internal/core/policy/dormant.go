package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// maxWaitingLanes is how many of a user's lanes take turns while they are
	// known to wait. Only the first few could get a hold.
	maxWaitingLanes = 32
	leastSleep      = 10 * time.Second
)

// dormitory has the rest of a user's waiting lanes, which passes leave out.
type dormitory struct {
	lanes []*lane
	// until is when they all take a turn again, since their order may have changed.
	until time.Time
	// least is no more than any of them asks for, and shunned has classes of slot
	// that none of them matches.
	least   events.Resources
	shunned map[*projection.Class]bool
}

// retire sends a waiting lane to sleep, if enough others have waited in this pass.
func (ps *pass) retire(l *lane) {
	u, d := l.user, &l.user.dormitory
	if u.waited++; u.waited <= maxWaitingLanes || len(u.lanes) == 1 || l.asleep {
		return
	}
	if len(d.lanes) == 0 {
		d.least, d.until = l.least, ps.now.Add(max(leastSleep, ps.horizons(1)))
	}
	d.least, d.shunned = lesser(d.least, l.least), nil
	if l.key.alone != nil {
		d.least = events.Resources{}
	}
	leaveLanes(&u.lanes, l)
	joinLanes(&d.lanes, l)
	l.asleep = true
}

func (l *lane) awaken() {
	if l.asleep {
		l.asleep = false
		leaveLanes(&l.user.dormitory.lanes, l)
		joinLanes(&l.user.lanes, l)
	}
}

func (d *dormitory) awakenAll() {
	for len(d.lanes) > 0 {
		d.lanes[len(d.lanes)-1].awaken()
	}
}

// ignores reports whether no lane in it could use any of some slots.
func (d *dormitory) ignores(slots []*slot) bool {
	return !slices.ContainsFunc(slots, func(sl *slot) bool { return sl.free.Covers(d.least) && !d.shuns(sl.Class) })
}

func (d *dormitory) shuns(class *projection.Class) bool {
	shunned, known := d.shunned[class]
	if !known {
		shunned = !slices.ContainsFunc(d.lanes, func(l *lane) bool {
			return l.reads(func(p *profile) bool {
				v, judged := p.byClass[class]
				return !judged || v.matches || p.readsClock
			})
		})
		put(&d.shunned, class, shunned)
	}
	return shunned
}

func joinLanes(lanes *[]*lane, l *lane) { l.place, *lanes = len(*lanes), append(*lanes, l) }

func leaveLanes(lanes *[]*lane, l *lane) {
	all, last := *lanes, len(*lanes)-1
	all[l.place], all[last].place = all[last], l.place
	*lanes = slices.Delete(all, last, last+1)
}
