// Package files has the routes of jobs' files: uploads, inputs, outputs and what jobs print.
package files

import (
	"log/slog"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/hostcall"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// Service moves jobs' files, and collects those that nobody needs.
type Service struct {
	pool   *pool.Reader
	writer *pool.Writer
	store  *filestore.Store
	logger *slog.Logger
	// dataDir is on the disk whose size gives the default quota.
	dataDir   string
	listeners listeners
	lines     hostcall.Lines
	// debtNews has a value when an owed output may have become payable.
	debtNews chan struct{}
}

// New returns the service.
func New(reader *pool.Reader, writer *pool.Writer, conn *nats.Conn, dataDir string, logger *slog.Logger) *Service {
	s := &Service{
		pool: reader, writer: writer, logger: logger, dataDir: dataDir, lines: hostcall.Lines{Via: conn},
		listeners: listeners{count: map[events.HostName]int{}}, debtNews: make(chan struct{}, 1),
	}
	s.store = filestore.New(reader.Journal.Files(), s.retention, s.filesInUse)
	reader.Replica.Observe(func(applied *replica.Applied) {
		if applied.Effects.OutputDebts {
			s.debtsChanged()
		}
		for i := range applied.Effects.Finished {
			s.supersedeSaved(&applied.Effects.Finished[i])
		}
	})
	return s
}

// Routes returns all of its routes.
func (s *Service) Routes() []routing.Route {
	return slices.Concat(s.outputRoutes(), s.fileRoutes(), s.parcelRoutes(), s.storedRoutes(), s.inputRoutes(), s.deliveryRoutes(), s.streamingRoutes(), s.checkpointRoutes())
}
