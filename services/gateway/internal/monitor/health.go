package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

// probeTime is shorter than a load balancer's patience.
const probeTime = time.Second

// Routes returns the probes, the metrics and the profiles.
func (s *Service) Routes() []routing.Route {
	scrape := promhttp.HandlerFor(prometheus.Gatherers{s.others, s.metrics.registry}, promhttp.HandlerOpts{})
	return []routing.Route{
		routing.Answers(routing.Operation{Pattern: "GET /healthz", ID: "healthz", Summary: "The server runs", Who: routing.Anyone},
			func(*routing.Call, *struct{}) (health, error) { return health{"ok"}, nil }),
		routing.Answers(routing.Operation{Pattern: "GET /readyz", ID: "readyz", Summary: "A job would be accepted", Who: routing.Anyone}, s.ready),
		profileRoute(),
		routing.Streams(routing.Operation{
			Pattern: "GET /metrics", ID: "metrics", Summary: "Metrics for Prometheus", Who: routing.Readers, Media: []string{echo.MIMETextPlain},
		}, func(c *routing.Call, _ *struct{}) error {
			scrape.ServeHTTP(c.Response(), c.Request())
			return nil
		}),
	}
}

type health struct {
	Status string `json:"status"`
}

func (s *Service) ready(c *routing.Call, _ *struct{}) (health, error) {
	ctx, cancel := context.WithTimeout(c.Ctx, probeTime)
	defer cancel()
	var err error
	if s.check != nil {
		err = s.check()
	}
	if err == nil {
		err = s.bus.Ping(ctx)
	}
	if err != nil {
		return health{}, problem.New(http.StatusServiceUnavailable, "not ready: %v", err)
	}
	return health{"ready"}, nil
}
