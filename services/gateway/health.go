package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// probeTime is shorter than a load balancer's patience.
const probeTime = time.Second

func (g *gateway) serverRoutes() []route {
	scrape := promhttp.HandlerFor(prometheus.Gatherers{g.Metrics, g.metrics.registry}, promhttp.HandlerOpts{})
	return []route{
		answers(operation{pattern: "GET /healthz", id: "healthz", summary: "The server runs", who: anyone},
			func(*call, *struct{}) (health, error) { return health{"ok"}, nil }),
		answers(operation{pattern: "GET /readyz", id: "readyz", summary: "A job would be accepted", who: anyone}, g.ready),
		streams(operation{
			pattern: "GET /openapi.json", id: "openapi", summary: "This document", who: anyone, media: []string{echo.MIMEApplicationJSON},
		}, g.openAPI),
		g.profileRoute(),
		streams(operation{
			pattern: "GET /metrics", id: "metrics", summary: "Metrics for Prometheus", who: readers, media: []string{echo.MIMETextPlain},
		}, func(c *call, _ *struct{}) error {
			scrape.ServeHTTP(c.Response(), c.Request())
			return nil
		}),
	}
}

type health struct {
	Status string `json:"status"`
}

func (g *gateway) ready(c *call, _ *struct{}) (health, error) {
	ctx, cancel := context.WithTimeout(c.ctx, probeTime)
	defer cancel()
	var err error
	if g.Ready != nil {
		err = g.Ready()
	}
	if err == nil {
		err = g.Bus.Ping(ctx)
	}
	if err != nil {
		return health{}, refuse(http.StatusServiceUnavailable, "not ready: %v", err)
	}
	return health{"ready"}, nil
}
