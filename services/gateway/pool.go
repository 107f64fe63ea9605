package gateway

import (
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
)

func (g *gateway) poolRoutes() []route {
	return []route{
		lists(operation{pattern: "GET /v1/limits", id: "list-limits", summary: "List concurrency limits", who: readers}, g.listLimits),
		answers(operation{pattern: "PUT /v1/limits/{name}", id: "set-limit", summary: "Size a concurrency limit"}, g.setLimit),
		lists(operation{pattern: "GET /v1/users", id: "list-users", summary: "List users and accounting groups", who: readers}, g.listUsers),
		answers(operation{pattern: "PUT /v1/users/{name}", id: "set-factor", summary: "Set a priority factor"}, g.setFactor),
		answers(operation{pattern: "GET /v1/config", id: "get-config", summary: "Show the pool's configuration", who: readers}, g.getConfig),
	}
}

// addNamed fills a page from a whole list that is in order of key.
func addNamed[T any](p *page[T], items []T, key func(*T) string) {
	for i := range items {
		if name := key(&items[i]); name > p.after && !p.add(name, &items[i]) {
			return
		}
	}
}

func (g *gateway) listLimits(c *call, in *listInput, p *page[api.Limit]) error {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return err
	}
	var limits []api.Limit
	m.view(func(state *projection.State) {
		for _, name := range state.LimitNames() {
			limits = append(limits, view.Limit(state, name))
		}
	})
	addNamed(p, limits, func(limit *api.Limit) string { return string(limit.Name) })
	return nil
}

type setLimitInput struct {
	Name   string          `path:"name"`
	Change api.LimitChange `body:"required"`
}

func (g *gateway) setLimit(c *call, in *setLimitInput) (limit api.Limit, err error) {
	name := events.LimitName(strings.ToLower(in.Name))
	if _, err = g.do(c, &rules.Command{SetLimit: &events.LimitSet{Name: name, Limit: in.Change.Limit}}); err == nil {
		g.Replica.View(func(state *projection.State) { limit = view.Limit(state, name) })
	}
	return limit, err
}

func (g *gateway) listUsers(c *call, in *listInput, p *page[api.User]) error {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return err
	}
	var accounts []api.User
	m.view(func(state *projection.State) {
		for _, account := range state.Accounts() {
			accounts = append(accounts, view.User(state, account, m.now))
		}
	})
	addNamed(p, accounts, func(user *api.User) string { return string(user.Name) })
	return nil
}

type setFactorInput struct {
	Name   events.UserName `path:"name"`
	Change api.UserChange  `body:"required"`
}

func (g *gateway) setFactor(c *call, in *setFactorInput) (user api.User, err error) {
	if _, err = g.do(c, &rules.Command{SetFactor: &events.FactorSet{User: in.Name, Factor: in.Change.Factor}}); err == nil {
		m := g.now()
		m.view(func(state *projection.State) { user = view.User(state, state.Account(in.Name), m.now) })
	}
	return user, err
}

func (g *gateway) getConfig(c *call, in *atInput) (config events.PoolConfig, err error) {
	m, err := g.at(c.ctx, *in)
	if err == nil {
		m.view(func(state *projection.State) { config = state.Config })
	}
	return config, err
}
