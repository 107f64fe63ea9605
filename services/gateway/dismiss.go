package gateway

import (
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (g *gateway) dismiss(c *call, in *targetInput) (api.Changed, error) {
	first, err := g.record(c.ctx, g.now(), in.Target.JobID())
	if err != nil {
		return api.Changed{}, err
	}
	if owner := first.Origin.Owner; c.caller.Role != events.RoleAdmin && c.caller.Name != owner {
		return api.Changed{}, refuse(http.StatusForbidden, "%s belongs to %s", in.Target, owner)
	}
	var ranges []events.JobRange
	w := walk{
		moment: g.now(), history: g.history, rest: jobSpan{first.ID, first.ID}, states: []events.JobState{events.Completed},
		kept:   func(*projection.Record) bool { return true },
		passed: func(events.JobID) bool { return true },
		visit: func(r *projection.Record) bool {
			if last := len(ranges) - 1; last >= 0 && ranges[last].Job.Proc+ranges[last].Count == r.ID.Proc {
				ranges[last].Count += r.Count
			} else {
				ranges = append(ranges, r.Range())
			}
			return true
		},
	}
	if in.Target.Whole {
		w.rest.last.Proc = maxProc
	}
	if err := w.run(c.ctx); err != nil {
		return api.Changed{}, err
	}
	if len(ranges) == 0 {
		return api.Changed{}, refuse(http.StatusConflict, "leave_in_queue keeps no completed job of %s", in.Target)
	}
	return g.change(c, in.Target, &rules.Command{Dismiss: ranges})
}
