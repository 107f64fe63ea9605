package gateway

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (g *gateway) drainRoutes() []route {
	return []route{
		answers(operation{pattern: "POST /v1/hosts/{name}/drain", id: "drain", summary: "Keep new work off a host"}, g.drain),
		answers(operation{pattern: "POST /v1/hosts/{name}/undrain", id: "undrain", summary: "Let a host take work again"}, g.undrain),
		answers(operation{pattern: "DELETE /v1/hosts/{name}", id: "remove-host", summary: "Take an absent host out of the pool"}, g.removeHost),
	}
}

type drainInput struct {
	hostInput
	Drain api.Drain `body:"optional"`
}

func (g *gateway) drain(c *call, in *drainInput) (api.Host, error) {
	return g.changeHost(c, in.Name, &rules.Command{Drain: &rules.Drain{Host: in.Name, Reason: in.Drain.Reason, Evict: in.Drain.Evict}})
}

func (g *gateway) undrain(c *call, in *hostInput) (api.Host, error) {
	return g.changeHost(c, in.Name, &rules.Command{Undrain: &events.HostUndrained{Host: in.Name}})
}

func (g *gateway) changeHost(c *call, name events.HostName, command *rules.Command) (api.Host, error) {
	if _, err := g.do(c, command); err != nil {
		return api.Host{}, err
	}
	return hostAt(g.now(), name)
}

func (g *gateway) removeHost(c *call, in *hostInput) (api.Changed, error) {
	result, err := g.do(c, &rules.Command{RemoveHost: &events.HostRemoved{Host: in.Name}})
	return api.Changed{Seq: result.Seq}, err
}
