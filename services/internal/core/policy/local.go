package policy

import (
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// LocalRoom returns how many more local jobs of a queue a host takes, and
// whether it takes any at all.
func LocalRoom(h *projection.Host, q *projection.Queue) (room int, suits bool) {
	if !h.Open() || !h.Class.Suits(q.Needs) {
		return 0, false
	}
	room = maxLocalJobs
	for _, c := range h.Claims {
		if c.Slot == nil && c.Job != nil {
			room--
		}
	}
	return room, true
}

// startLocal puts a local job on the host that has the fewest.
func (ps *pass) startLocal(q *index.Queue, r run) bool {
	var best *projection.Host
	var most int
	for _, h := range ps.state.Hosts() {
		if room, _ := LocalRoom(h, q.Queue); room-ps.locals[h] > most {
			best, most = h, room-ps.locals[h]
		}
	}
	if best == nil {
		return false
	}
	put(&ps.locals, best, ps.locals[best]+1)
	ps.takeLimits(q, r, nil)
	ps.propose(q, []rules.Placement{{Host: best.Name}})
	return true
}
