// Package eventlog has the routes that read the log itself: events, exports, usage and backups.
package eventlog

import (
	"slices"

	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

// Service serves the log.
type Service struct {
	pool *pool.Reader
}

// New returns the service.
func New(reader *pool.Reader) *Service {
	return &Service{pool: reader}
}

// Routes returns all of its routes.
func (s *Service) Routes() []routing.Route {
	return slices.Concat(s.eventRoutes(), s.auditRoutes())
}
