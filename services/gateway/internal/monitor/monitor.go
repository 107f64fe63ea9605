// Package monitor has what an operator watches a server with: probes, metrics and profiles.
package monitor

import (
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/internal/log/bus"
)

// Service counts what the gateway sees, and serves it.
type Service struct {
	bus     *bus.Client
	metrics *metrics
	// others are the metrics of the other services.
	others *prometheus.Registry
	// check, if set, says why the server is not ready.
	check func() error
}

// New returns the service.
func New(reader *pool.Reader, finished *history.History, controller *bus.Client, others *prometheus.Registry, ready func() error) *Service {
	s := &Service{bus: controller, metrics: newMetrics(newGauges(reader, finished)), others: others, check: ready}
	reader.Replica.Observe(s.metrics.count)
	return s
}

// Measure is a [routing.Measure].
func (s *Service) Measure(id string, waits bool) func(*echo.Response, time.Time) {
	return s.metrics.route(id, waits)
}
