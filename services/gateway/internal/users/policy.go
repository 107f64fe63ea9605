package users

import (
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
)

func (s *Service) poolRoutes() []routing.Route {
	return []routing.Route{
		routing.Lists(routing.Operation{Pattern: "GET /v1/limits", ID: "list-limits", Summary: "List concurrency limits", Who: routing.Readers}, s.listLimits),
		routing.Answers(routing.Operation{Pattern: "PUT /v1/limits/{name}", ID: "set-limit", Summary: "Size a concurrency limit"}, s.setLimit),
		routing.Lists(routing.Operation{Pattern: "GET /v1/users", ID: "list-users", Summary: "List users and accounting groups", Who: routing.Readers}, s.listUsers),
		routing.Answers(routing.Operation{Pattern: "PUT /v1/users/{name}", ID: "set-factor", Summary: "Set a priority factor, or a user's ceilings"}, s.changeUser),
		routing.Answers(routing.Operation{Pattern: "GET /v1/config", ID: "get-config", Summary: "Show the pool's configuration", Who: routing.Readers}, s.getConfig),
	}
}

func (s *Service) listLimits(c *routing.Call, in *routing.ListInput, p *routing.Page[api.Limit]) error {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return err
	}
	var limits []api.Limit
	m.View(func(state *projection.State) {
		for _, name := range state.LimitNames() {
			limits = append(limits, view.Limit(state, name))
		}
	})
	routing.AddNamed(p, limits, func(limit *api.Limit) string { return string(limit.Name) })
	return nil
}

type setLimitInput struct {
	Name   string          `path:"name"`
	Change api.LimitChange `body:"required"`
}

func (s *Service) setLimit(c *routing.Call, in *setLimitInput) (limit api.Limit, err error) {
	name := events.LimitName(strings.ToLower(in.Name))
	if _, err = s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{SetLimit: &events.LimitSet{Name: name, Limit: in.Change.Limit}}); err == nil {
		s.pool.Replica.View(func(state *projection.State) { limit = view.Limit(state, name) })
	}
	return limit, err
}

func (s *Service) listUsers(c *routing.Call, in *routing.ListInput, p *routing.Page[api.User]) error {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return err
	}
	var accounts []api.User
	m.View(func(state *projection.State) { accounts = view.Users(state, m.Now) })
	routing.AddNamed(p, accounts, func(user *api.User) string { return string(user.Name) })
	return nil
}

type changeUserInput struct {
	Name   events.UserName `path:"name"`
	Change api.UserChange  `body:"required"`
}

func (s *Service) changeUser(c *routing.Call, in *changeUserInput) (user api.User, err error) {
	command := new(rules.Command)
	if ceilings := (events.Ceilings{MaxCPUs: in.Change.MaxCPUs, MaxGPUs: in.Change.MaxGPUs}); ceilings != (events.Ceilings{}) {
		command.SetCeiling = &events.CeilingSet{User: in.Name, Ceilings: ceilings}
	}
	// An empty change is refused for its factor.
	if in.Change.Factor != 0 || command.SetCeiling == nil {
		command.SetFactor = &events.FactorSet{User: in.Name, Factor: in.Change.Factor}
	}
	if _, err = s.writer.Do(c.Ctx, c.Caller.Identity, command); err != nil {
		return user, err
	}
	m := s.pool.Now()
	m.View(func(state *projection.State) {
		// It may be forgotten at once, if the change took away its last setting.
		if user.Name = in.Name; state.Account(state.AccountNamed(in.Name)) != nil {
			user = view.User(state, state.Account(state.AccountNamed(in.Name)), m.Now)
		}
	})
	return user, nil
}

func (s *Service) getConfig(c *routing.Call, in *pool.AtInput) (config events.PoolConfig, err error) {
	m, err := s.pool.At(c.Ctx, *in)
	if err == nil {
		m.View(func(state *projection.State) { config = state.Config })
	}
	return config, err
}
