package users

import (
	"fmt"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/live"
	"github.com/roost-sched/roost/services/internal/log/store"
)

func (s *Service) why(c *routing.Call, in *JobInput) (why api.Why, err error) {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return why, err
	}
	var live bool
	_, err = s.pool.LookUp(c.Ctx, m, in.ID.Cluster, func(state *projection.State) {
		if why, live = explain.Why(state, in.ID, m.Now); live {
			addBlocked(&why, state.Job(in.ID), m.Figures)
			if m.Past == nil && state.Job(in.ID).State == events.Idle && !why.Never && s.pool.Journal.Room() <= store.RoomToStop {
				why = waitsForRoom(in.ID)
			}
		}
	})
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

// addBlocked tells of a path that holds up the job's start. Hosts report that with their figures, so it is not in the state.
func addBlocked(why *api.Why, j *projection.Job, figures *live.Board) {
	if j.Attempt == nil || j.Attempt.Stop != nil {
		return
	}
	for _, node := range j.Attempt.Nodes {
		if node.Claim == nil {
			continue
		}
		if path := figures.Blocked(node.Host, node.Claim.Run); path != "" {
			why.Summary = fmt.Sprintf("%s cannot start on %s: it waits for %q, whose filesystem does not answer.", why.Job, node.Host, path)
			why.Suggestion = fmt.Sprintf("Have an admin check the mounts of %s, or free the slot with: roost hold %s", node.Host, why.Job)
			return
		}
	}
}

// waitsForRoom tells of what the controller sees on its disk, which is in no event.
func waitsForRoom(id events.JobID) api.Why {
	return api.Why{
		Job: id, Reason: api.Quota, Summary: fmt.Sprintf("%s is waiting because the disk that holds the pool's log is full.", id),
		Suggestion: "Have an admin make room on the servers. Jobs then start again.",
	}
}
