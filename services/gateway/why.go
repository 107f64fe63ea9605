package gateway

import (
	"fmt"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

func (g *gateway) why(c *call, in *jobInput) (why api.Why, err error) {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return why, err
	}
	var live bool
	_, err = g.lookUp(c.ctx, m, in.ID.Cluster, func(state *projection.State) { why, live = explain.Why(state, in.ID, m.now) })
	if live || err != nil {
		return why, err
	}
	record, err := g.record(c.ctx, m, in.ID)
	switch {
	case err != nil:
		return why, err
	case !record.State.Finished():
		// It was submitted between the two looks.
		return g.why(c, in)
	}
	return api.Why{Job: in.ID, Reason: api.NotIdle, Summary: fmt.Sprintf("%s has finished: it %s.", in.ID, record.Outcome())}, nil
}
