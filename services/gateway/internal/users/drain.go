package users

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) drainRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{Pattern: "POST /v1/hosts/{name}/drain", ID: "drain", Summary: "Keep new work off a host"}, s.drain),
		routing.Answers(routing.Operation{Pattern: "POST /v1/hosts/{name}/undrain", ID: "undrain", Summary: "Let a host take work again"}, s.undrain),
		routing.Answers(routing.Operation{Pattern: "POST /v1/drain", ID: "drain-pool", Summary: "Keep new work off all hosts, also those that join later"}, s.drainPool),
		routing.Answers(routing.Operation{Pattern: "POST /v1/undrain", ID: "undrain-pool", Summary: "Let all hosts take work again"}, s.undrainPool),
		routing.Answers(routing.Operation{Pattern: "DELETE /v1/hosts/{name}", ID: "remove-host", Summary: "Take an absent host out of the pool"}, s.removeHost),
	}
}

type drainInput struct {
	routing.HostInput
	Drain api.Drain `body:"optional"`
}

func (s *Service) drain(c *routing.Call, in *drainInput) (api.Host, error) {
	return s.changeHost(c, in.Name, &rules.Command{Drain: &rules.Drain{
		Host: in.Name, Reason: in.Drain.Reason, Evict: in.Drain.Evict, At: in.Drain.At, Until: in.Drain.Until,
	}})
}

func (s *Service) undrain(c *routing.Call, in *routing.HostInput) (api.Host, error) {
	return s.changeHost(c, in.Name, &rules.Command{Undrain: &events.HostUndrained{Host: in.Name}})
}

type drainPoolInput struct {
	Drain api.Drain `body:"optional"`
}

func (s *Service) drainPool(c *routing.Call, in *drainPoolInput) (api.Changed, error) {
	window := &events.Window{At: in.Drain.At, Until: in.Drain.Until, Reason: in.Drain.Reason, Evict: in.Drain.Evict}
	result, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{DrainPool: window})
	return api.Changed{Seq: result.Seq}, err
}

func (s *Service) undrainPool(c *routing.Call, _ *struct{}) (api.Changed, error) {
	result, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{UndrainPool: true})
	return api.Changed{Seq: result.Seq}, err
}

func (s *Service) changeHost(c *routing.Call, name events.HostName, command *rules.Command) (api.Host, error) {
	if _, err := s.writer.Do(c.Ctx, c.Caller.Identity, command); err != nil {
		return api.Host{}, err
	}
	return hostAt(s.pool.Now(), name)
}

func (s *Service) removeHost(c *routing.Call, in *routing.HostInput) (api.Changed, error) {
	result, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{RemoveHost: &events.HostRemoved{Host: in.Name}})
	return api.Changed{Seq: result.Seq}, err
}
