package gateway

import (
	"cmp"
	"errors"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (g *gateway) controlRoutes() []route {
	return []route{
		answers(operation{pattern: "POST /v1/jobs/{id}/hold", id: "hold", summary: "Hold a job or a cluster", who: users},
			g.act(func(a *rules.JobAction) *rules.Command { return &rules.Command{Hold: a} })),
		answers(operation{pattern: "POST /v1/jobs/{id}/release", id: "release", summary: "Release a job or a cluster", who: users},
			g.act(func(a *rules.JobAction) *rules.Command { return &rules.Command{Release: a} })),
		answers(operation{pattern: "DELETE /v1/jobs/{id}", id: "remove", summary: "Remove a job or a cluster", who: users},
			g.act(func(a *rules.JobAction) *rules.Command { return &rules.Command{Remove: a} })),
		answers(operation{pattern: "POST /v1/jobs/{id}/dismiss", id: "dismiss", summary: "Let go of completed jobs that leave_in_queue keeps", who: users}, g.dismiss),
		answers(operation{pattern: "PATCH /v1/jobs/{id}", id: "edit", summary: "Edit a job or a cluster", who: users}, g.edit),
	}
}

type targetInput struct {
	Target events.Target `path:"id" doc:"A job, such as 12.0, or a cluster, such as 12."`
}

type actionInput struct {
	targetInput
	Reason string     `query:"reason" doc:"Takes the place of the body's."`
	Body   api.Reason `body:"optional"`
}

func (g *gateway) act(command func(*rules.JobAction) *rules.Command) func(*call, *actionInput) (api.Changed, error) {
	return func(c *call, in *actionInput) (api.Changed, error) {
		return g.change(c, in.Target, command(&rules.JobAction{Target: in.Target, Reason: cmp.Or(in.Reason, in.Body.Reason)}))
	}
}

type editInput struct {
	targetInput
	Edit api.JobEdit `body:"required"`
}

func (g *gateway) edit(c *call, in *editInput) (api.Changed, error) {
	return g.change(c, in.Target, &rules.Command{Edit: &rules.Edit{Target: in.Target, Edit: in.Edit}})
}

func (g *gateway) change(c *call, target events.Target, command *rules.Command) (api.Changed, error) {
	result, err := g.do(c, command)
	// The rules have forgotten a cluster that is done, so to them any job of it has finished.
	if refusal, ok := errors.AsType[*rules.Error](err); ok && refusal.Kind == rules.Conflict && !target.Whole {
		if _, missing := g.record(c.ctx, g.now(), target.JobID()); isNotFound(missing) {
			err = missing
		}
	}
	return api.Changed{Count: result.Count, Seq: result.Seq}, err
}
