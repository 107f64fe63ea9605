// Package reloads has the routes by which an admin has config files read again.
package reloads

import (
	"net/http"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/reload"
)

type service struct {
	pool *pool.Reader
	conn *nats.Conn
}

// Routes returns the routes.
func Routes(reader *pool.Reader, conn *nats.Conn) []routing.Route {
	s := service{reader, conn}
	return []routing.Route{
		routing.Answers(routing.Operation{Pattern: "POST /v1/reload", ID: "reload", Summary: "Have the servers read their config files again"}, s.servers),
		routing.Answers(routing.Operation{Pattern: "POST /v1/hosts/{name}/reload", ID: "reload-host", Summary: "Have a host's agent read its config file again"}, s.host),
	}
}

func (s service) servers(c *routing.Call, _ *struct{}) (api.Reloaded, error) {
	servers, err := reload.All(c.Ctx, s.conn)
	if err != nil {
		return api.Reloaded{}, problem.New(http.StatusServiceUnavailable, "%v", err)
	}
	return api.Reloaded{Servers: servers}, nil
}

func (s service) host(c *routing.Call, in *routing.HostInput) (answer struct{}, err error) {
	s.pool.Now().View(func(state *projection.State) {
		if state.Host(in.Name) == nil {
			err = problem.New(http.StatusNotFound, "there is no host %q", in.Name)
		}
	})
	if err != nil {
		return answer, err
	}
	stream, err := hostcall.Open(c.Ctx, s.conn, in.Name, hostapi.Call{Reload: true})
	if err == nil {
		_ = stream.Close() // The agent's reply was all.
	}
	return answer, err
}
