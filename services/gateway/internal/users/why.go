package users

import (
	"fmt"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

func (s *Service) why(c *routing.Call, in *JobInput) (why api.Why, err error) {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return why, err
	}
	var live bool
	_, err = s.pool.LookUp(c.Ctx, m, in.ID.Cluster, func(state *projection.State) { why, live = explain.Why(state, in.ID, m.Now) })
	if live || err != nil {
		return why, err
	}
	record, err := s.pool.Record(c.Ctx, m, in.ID)
	switch {
	case err != nil:
		return why, err
	case !record.State.Finished():
		// It was submitted between the two looks.
		return s.why(c, in)
	}
	return api.Why{Job: in.ID, Reason: api.NotIdle, Summary: fmt.Sprintf("%s has finished: it %s.", in.ID, record.Outcome())}, nil
}
