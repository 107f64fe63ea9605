package joblist

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

// Filter is the input of a list of jobs.
type Filter struct {
	Owner      events.UserName                    `query:"owner"`
	States     []routing.Text[jobState]           `query:"state" doc:"A comma list of states. The default is all, finished ones too."`
	Cluster    routing.Optional[events.ClusterID] `query:"cluster"`
	Constraint routing.Constraint                 `query:"constraint" doc:"A ClassAd expression over the job's ad."`
	Order      routing.Text[order]                `query:"order" doc:"asc (the default) or desc, by id."`
	Queued     bool                               `query:"queued" doc:"Leave out finished jobs, but for those that leave_in_queue keeps."`
	routing.AdInput
	routing.PageInput
	pool.AtInput
}

type jobState events.JobState

func (s *jobState) UnmarshalText(text []byte) error {
	state, err := routing.OneOf(text, events.Idle, events.Running, events.Suspended, events.Held, events.Completed, events.Removed)
	*s = jobState(state)
	return err
}

type order string

const descending order = "desc"

func (o *order) UnmarshalText(text []byte) (err error) {
	*o, err = routing.OneOf(text, "asc", descending)
	return err
}
