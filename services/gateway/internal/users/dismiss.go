package users

import (
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) dismiss(c *routing.Call, in *TargetInput) (api.Changed, error) {
	first, err := s.pool.Record(c.Ctx, s.pool.Now(), in.Target.JobID())
	if err != nil {
		return api.Changed{}, err
	}
	if owner := first.Origin.Owner; c.Caller.Role != events.RoleAdmin && c.Caller.Name != owner {
		return api.Changed{}, problem.New(http.StatusForbidden, "%s belongs to %s", in.Target, owner)
	}
	ranges, err := joblist.Kept(c.Ctx, s.pool, in.Target)
	if err != nil {
		return api.Changed{}, err
	}
	if len(ranges) == 0 {
		return api.Changed{}, problem.New(http.StatusConflict, "leave_in_queue keeps no completed job of %s", in.Target)
	}
	return s.change(c, in.Target, &rules.Command{Dismiss: ranges})
}
