// Package hosts has the hosts' routes: joining, work, reports, and calls to agents.
package hosts

import (
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// Service answers agents.
type Service struct {
	pool   *pool.Log
	writer *pool.Writer
	nats   *nats.Conn
	// listening is told for how long an agent takes its calls from this gateway.
	listening func(events.HostName) (stop func())
	hosts     pool.Waiters[events.HostName]
	reporting reporting
}

// New returns the service.
func New(log *pool.Log, writer *pool.Writer, conn *nats.Conn, listening func(events.HostName) func()) *Service {
	s := &Service{pool: log, writer: writer, nats: conn, listening: listening}
	log.Replica.Observe(func(applied *replica.Applied) { s.hosts.Wake(slices.Values(applied.Effects.Hosts)) })
	return s
}

// Routes returns all of its routes.
func (s *Service) Routes() []routing.Route {
	return slices.Concat(s.agentRoutes(), s.tunnelRoutes(), s.launchRoutes(), s.chirpRoutes())
}
