// Package gateway serves Roost's HTTP API, its event stream and its metrics.
//
// It keeps no truth of its own. It reads a replica of the committed log, sends
// every change to the controller, and answers a write only once the replica
// holds it. Finished jobs come from a cache that follows the same replica, so a
// caller's next read sees what it wrote. Any number of gateways can run.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/filestore"
	"github.com/roost-sched/roost/services/internal/history"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/logfeed"
)

// Config is what a gateway runs on. [Run] closes the listeners, either of which may be nil.
type Config struct {
	TCP net.Listener
	// TLS, if set, applies to TCP alone.
	TLS *tls.Config
	// Socket is a Unix socket, on which a caller needs no token.
	Socket net.Listener

	// DataDir holds the cache of finished jobs.
	DataDir string
	Journal *journal.Journal
	NATS    *nats.Conn
	Replica *replica.Replica
	Bus     *bus.Client

	// Metrics is served at /metrics, beside the gateway's own.
	Metrics *prometheus.Registry
	// Ready, if set, keeps /readyz at 503 for as long as it returns an error.
	Ready  func() error
	Logger *slog.Logger
}

type gateway struct {
	Config
	schemas *schemas
	metrics *metrics
	history *history.History
	logs    *logfeed.Feed
	past    *past
	files   *filestore.Store
	catchUp singleflight.Group
	holds   holds
	// large has a value for each request with a large body.
	large chan struct{}
	// expressions has the parsed text of the jobs that are shown.
	expressions projection.Expressions
	hosts       waiters[events.HostName]
	clusters    waiters[events.ClusterID]
}

// stopTime is how long requests have to finish once the server stops.
const stopTime = 3 * time.Second

// Run serves until ctx ends, or a listener fails.
func Run(ctx context.Context, config Config) error {
	g := &gateway{Config: config, past: newPast(config.Journal), large: make(chan struct{}, largeBodies)}
	g.files = filestore.New(g.Journal.Files(), g.retention)
	g.history = history.New(filepath.Join(g.DataDir, history.FileName), g.Journal, g.Replica, g.Logger)
	g.logs = logfeed.New(g.Journal, g.Replica)
	g.metrics = newMetrics(g)
	g.Replica.Observe(g.observe)
	server := &http.Server{
		Handler:           g.router(),
		TLSConfig:         g.TLS,
		ConnContext:       withPeer,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(g.Logger.Handler(), slog.LevelWarn),
	}

	group, ctx := errgroup.WithContext(ctx)
	// The last requests may still read finished jobs.
	serving, served := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		g.history.Run(serving)
		return nil
	})
	group.Go(func() error {
		g.collectFiles(ctx)
		return nil
	})
	for _, listener := range []net.Listener{g.TCP, g.Socket} {
		if listener != nil {
			group.Go(func() error { return g.listen(server, listener) })
		}
	}
	group.Go(func() error {
		defer served()
		<-ctx.Done()
		g.holds.stop()
		defer g.past.forget()
		patience, cancel := context.WithTimeout(serving, stopTime)
		defer cancel()
		if server.Shutdown(patience) != nil {
			return server.Close()
		}
		return nil
	})
	return group.Wait()
}

func (g *gateway) listen(server *http.Server, listener net.Listener) error {
	var err error
	if listener == g.TCP && g.TLS != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("serving on %s: %w", listener.Addr(), err)
}

func (g *gateway) router() http.Handler {
	routes := slices.Concat(
		g.serverRoutes(),
		g.submitRoutes(),
		g.jobRoutes(),
		g.controlRoutes(),
		g.clusterRoutes(),
		g.hostRoutes(),
		g.drainRoutes(),
		g.poolRoutes(),
		g.tokenRoutes(),
		g.eventRoutes(),
		g.auditRoutes(),
		g.agentRoutes(),
		g.tunnelRoutes(),
		g.launchRoutes(),
		g.jobLogRoutes(),
		g.outputRoutes(),
		g.fileRoutes(),
		g.inputRoutes(),
		g.deliveryRoutes(),
		g.dashboardRoutes(),
	)
	g.schemas = describe(routes)
	router := echo.New()
	router.HTTPErrorHandler = g.fail
	for i := range routes {
		g.mount(router, &routes[i])
	}
	return router
}

// observe runs after each commit, under the replica's lock.
func (g *gateway) observe(applied *replica.Applied) {
	g.holds.review(applied)
	g.hosts.wake(slices.Values(applied.Effects.Hosts))
	g.clusters.wake(clustersOf(applied))
	g.metrics.count(applied)
}
