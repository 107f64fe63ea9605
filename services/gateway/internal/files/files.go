// Package files has the routes of jobs' files: uploads, inputs, outputs and what jobs print.
package files

import (
	"log/slog"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

// Service moves jobs' files, and collects those that nobody needs.
type Service struct {
	pool   *pool.Reader
	store  *filestore.Store
	nats   *nats.Conn
	logger *slog.Logger
}

// New returns the service.
func New(reader *pool.Reader, conn *nats.Conn, logger *slog.Logger) *Service {
	stored := filestore.New(reader.Journal.Files(), func() filestore.Retention { return retention(reader.Replica) })
	return &Service{pool: reader, store: stored, nats: conn, logger: logger}
}

// Routes returns all of its routes.
func (s *Service) Routes() []routing.Route {
	return slices.Concat(s.outputRoutes(), s.fileRoutes(), s.inputRoutes(), s.deliveryRoutes())
}
