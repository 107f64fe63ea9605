package users

import (
	"cmp"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) runningRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{Pattern: "POST /v1/jobs/{id}/vacate", ID: "vacate", Summary: "Stop running jobs, and queue them again", Who: routing.Users},
			s.act(func(a *rules.JobAction) *rules.Command { return &rules.Command{Vacate: a} })),
		routing.Answers(routing.Operation{Pattern: "POST /v1/jobs/{id}/suspend", ID: "suspend", Summary: "Pause running jobs in their slots", Who: routing.Users},
			s.signal(func(a *rules.JobAction) *rules.Command { return &rules.Command{Suspend: a} })),
		routing.Answers(routing.Operation{Pattern: "POST /v1/jobs/{id}/continue", ID: "continue", Summary: "Let jobs that a user suspended go on", Who: routing.Users},
			s.signal(func(a *rules.JobAction) *rules.Command { return &rules.Command{Continue: a} })),
	}
}

type signalInput struct {
	TargetInput
	Reason string     `query:"reason" doc:"Takes the place of the body's."`
	Sent   api.Reason `body:"optional"`
}

func (s *Service) signal(command func(*rules.JobAction) *rules.Command) func(*routing.Call, *signalInput) (api.Changed, error) {
	return func(c *routing.Call, in *signalInput) (api.Changed, error) {
		return s.change(c, in.Target, command(&rules.JobAction{Target: in.Target, Reason: cmp.Or(in.Reason, in.Sent.Reason)}))
	}
}
