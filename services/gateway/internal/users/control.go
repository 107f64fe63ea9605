package users

import (
	"cmp"
	"crypto/rand"
	"errors"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) controlRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{Pattern: "POST /v1/jobs/{id}/hold", ID: "hold", Summary: "Hold a job or a cluster", Who: routing.Users}, s.hold),
		routing.Answers(routing.Operation{Pattern: "POST /v1/jobs/{id}/release", ID: "release", Summary: "Release a job or a cluster", Who: routing.Users}, s.release),
		routing.Answers(routing.Operation{Pattern: "DELETE /v1/jobs/{id}", ID: "remove", Summary: "Remove a job or a cluster", Who: routing.Users},
			s.act(func(a *rules.JobAction) *rules.Command { return &rules.Command{Remove: a} })),
		routing.Answers(routing.Operation{Pattern: "POST /v1/jobs/{id}/dismiss", ID: "dismiss", Summary: "Let go of completed jobs that leave_in_queue keeps", Who: routing.Users}, s.dismiss),
		routing.Answers(routing.Operation{Pattern: "PATCH /v1/jobs/{id}", ID: "edit", Summary: "Edit a job or a cluster", Who: routing.Users}, s.edit),
	}
}

// TargetInput names the jobs that an action is for.
type TargetInput struct {
	Target events.Target `path:"id" doc:"A job, such as 12.0, a range, such as 12.0-9, or a cluster, such as 12."`
}

type actionInput struct {
	TargetInput
	Reason string     `query:"reason" doc:"Takes the place of the body's."`
	Now    bool       `query:"now" doc:"Kill at once, also jobs that are already stopping."`
	Sent   api.Reason `body:"optional"`
}

func (s *Service) act(command func(*rules.JobAction) *rules.Command) func(*routing.Call, *actionInput) (api.Changed, error) {
	return func(c *routing.Call, in *actionInput) (api.Changed, error) {
		return s.change(c, in.Target, command(&rules.JobAction{Target: in.Target, Reason: cmp.Or(in.Reason, in.Sent.Reason), Now: in.Now}))
	}
}

type holdInput struct {
	TargetInput
	Reason string          `query:"reason" doc:"Takes the place of the body's."`
	Now    bool            `query:"now" doc:"Kill at once, also jobs that are already stopping."`
	Sent   api.HoldRequest `body:"optional"`
}

func (s *Service) hold(c *routing.Call, in *holdInput) (api.Changed, error) {
	action := &rules.JobAction{Target: in.Target, Reason: cmp.Or(in.Reason, in.Sent.Reason), Subcode: int(in.Sent.Subcode), Now: in.Now}
	return s.change(c, in.Target, &rules.Command{Hold: action})
}

type releaseInput struct {
	TargetInput
	Reason string      `query:"reason" doc:"Takes the place of the body's."`
	Sent   api.Release `body:"optional"`
}

func (s *Service) release(c *routing.Call, in *releaseInput) (api.Changed, error) {
	return s.change(c, in.Target, &rules.Command{Release: &rules.JobAction{Target: in.Target, Reason: cmp.Or(in.Reason, in.Sent.Reason), Inputs: in.Sent.Inputs}})
}

type editInput struct {
	TargetInput
	Edit api.JobEdit `body:"required"`
}

func (s *Service) edit(c *routing.Call, in *editInput) (api.Changed, error) {
	var dropped string
	if environment := in.Edit.Environment; environment != nil {
		dropped = dropOwnToken(&c.Caller, &api.ClusterSpec{Common: api.JobSpec{Environment: *environment}})
	}
	changed, err := s.change(c, in.Target, &rules.Command{Edit: &rules.Edit{Target: in.Target, Edit: in.Edit, Salt: rand.Text()}})
	changed.Warning = joinWarnings(changed.Warning, dropped)
	return changed, err
}

func (s *Service) change(c *routing.Call, target events.Target, command *rules.Command) (api.Changed, error) {
	result, err := s.writer.Do(c.Ctx, c.Caller.Identity, command)
	// The rules have forgotten a cluster that is done, so to them any job of it has finished.
	if refusal, ok := errors.AsType[*rules.Error](err); ok && refusal.Kind == rules.Conflict && !target.Whole {
		if _, missing := s.pool.Record(c.Ctx, s.pool.Now(), target.JobID()); problem.IsNotFound(missing) {
			err = missing
		}
	}
	changed := api.Changed{Count: result.Count, Seq: result.Seq, Warning: result.Warning}
	if result.StaleInputs {
		changed.Warning = joinWarnings(result.Warning, "no agent can read the input files again, so the jobs run the copies that were last uploaded; "+
			"their owner's roost release on the submit machine sends the files as they are now")
	}
	return changed, err
}

func joinWarnings(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}
