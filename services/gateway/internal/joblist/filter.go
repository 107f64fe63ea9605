package joblist

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

// Filter is the input of a list of jobs.
type Filter struct {
	Owner   events.UserName                    `query:"owner"`
	Cluster routing.Optional[events.ClusterID] `query:"cluster"`
	Job     routing.Optional[events.Target]    `query:"job" doc:"A job, a range such as 12.0-9, or a cluster."`
	Order   routing.Text[order]                `query:"order" doc:"asc (the default) or desc, by id."`
	Queued  bool                               `query:"queued" doc:"Leave out finished jobs, but for those that leave_in_queue keeps."`
	Conditions
	routing.AdInput
	routing.PageInput
	pool.AtInput
}

// Descending reports whether the newest job comes first.
func (f *Filter) Descending() bool { return f.Order.Value == descending }

// Conditions is embedded in the input of each route that selects jobs by what they are.
type Conditions struct {
	States     []routing.Text[jobState] `query:"state" doc:"A comma list of states, succeeded and failed. The default is all, finished ones too."`
	Constraint routing.Constraint       `query:"constraint" doc:"A ClassAd expression over the job's ad."`
}

// Narrow returns those of a selection's jobs that meet the conditions.
func (c *Conditions) Narrow(s Selection) Selection {
	for _, state := range c.States {
		s.States = append(s.States, events.JobState(state.Value))
	}
	if !c.Constraint.Empty() {
		s.Constraints = append(s.Constraints, c.Constraint.Expr())
	}
	return s
}

type jobState events.JobState

func (s *jobState) UnmarshalText(text []byte) error {
	state, err := routing.OneOf(text, events.Idle, events.Running, events.Suspended, events.Held, events.Completed, events.Removed, api.Succeeded, api.Failed)
	*s = jobState(state)
	return err
}

type order string

const descending order = "desc"

func (o *order) UnmarshalText(text []byte) (err error) {
	*o, err = routing.OneOf(text, "asc", descending)
	return err
}
