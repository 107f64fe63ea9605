// Package index makes a pass cost what changed, and not what is queued.
//
// It has no rule of order, reservation or backfill: it finds slots with room,
// remembers what expressions gave, and leaves out the jobs that are known to be
// unable to start. All of it can be rebuilt from the state.
//
// A pass may note in it what it plans ([Slots.Take], [Backlog.Advance]). The next
// [Index.CatchUp] undoes that, and reads what really happened.
package index

import (
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Index follows one state. One goroutine may use it.
type Index struct {
	Slots   *Slots
	Backlog *Backlog
	Matcher *Matcher

	state  *projection.State
	seq    events.Seq
	layout uint64
}

// New returns an index that has yet to catch up with a state.
func New(s *projection.State) *Index {
	m := newMatcher(s)
	return &Index{Slots: newSlots(s), Backlog: newBacklog(s, m), Matcher: m, state: s, layout: s.Layout}
}

// Follows reports whether it can catch up with a state. If not, make a new one.
func (x *Index) Follows(s *projection.State) bool {
	return x.state == s && x.layout == s.Layout
}

// CatchUp begins a pass. It reports whether that could find anything that the last did not.
func (x *Index) CatchUp(now time.Time) (news bool) {
	x.Matcher.begin(now)
	change := x.Slots.catchUp(x.seq, now)
	news = x.Backlog.catchUp(x.seq, change, now)
	x.seq = x.state.Seq
	preempts := x.Slots.Ranking > 0 || x.state.Config.PreemptionRequirements != ""
	return news || preempts || len(change.all) > 0 && len(x.state.Reservations()) > 0
}

// CatchUpSlots is CatchUp for a look at single jobs, and leaves the backlog empty.
func (x *Index) CatchUpSlots(now time.Time) {
	x.Matcher.begin(now)
	x.Slots.catchUp(x.seq, now)
	x.seq = x.state.Seq
}

// put makes the map if need be: most are never used.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
