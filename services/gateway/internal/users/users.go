// Package users has the users' routes: jobs, clusters, hosts, limits, priorities and tokens.
package users

import (
	"slices"

	"github.com/roost-sched/roost/services/gateway/internal/joblogs"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

// Service answers users, auditors and admins.
type Service struct {
	pool    *pool.Reader
	writer  *pool.Writer
	jobLogs *joblogs.Service
	// url leads to the dashboard.
	url string
}

// New returns the service.
func New(reader *pool.Reader, writer *pool.Writer, jobLogs *joblogs.Service, url string) *Service {
	return &Service{pool: reader, writer: writer, jobLogs: jobLogs, url: url}
}

// Routes returns all of its routes.
func (s *Service) Routes() []routing.Route {
	return slices.Concat(s.submitRoutes(), s.jobRoutes(), s.controlRoutes(), s.runningRoutes(), s.clusterRoutes(), s.hostRoutes(), s.drainRoutes(), s.poolRoutes(), s.tokenRoutes())
}
