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

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/services/gateway/internal/access"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard"
	"github.com/roost-sched/roost/services/gateway/internal/eventlog"
	"github.com/roost-sched/roost/services/gateway/internal/files"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/hosts"
	"github.com/roost-sched/roost/services/gateway/internal/joblogs"
	"github.com/roost-sched/roost/services/gateway/internal/monitor"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/reloads"
	"github.com/roost-sched/roost/services/gateway/internal/reports"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/gateway/internal/shells"
	"github.com/roost-sched/roost/services/gateway/internal/users"
	"github.com/roost-sched/roost/services/internal/live"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// Config is what a gateway runs on. [Run] closes the listeners, either of which may be nil.
type Config struct {
	TCP net.Listener
	// URL leads to TCP, from this machine at least.
	URL string
	// TLS, if set, applies to TCP alone.
	TLS *tls.Config
	// Socket is a Unix socket, on which a caller needs no token.
	Socket net.Listener

	// DataDir holds the cache of finished jobs.
	DataDir string
	Journal *store.Store
	NATS    *nats.Conn
	Replica *replica.Replica
	Bus     *bus.Client
	Figures *live.Board

	// Alone says that no other server shares the log.
	Alone bool

	// Metrics is served at /metrics, beside the gateway's own.
	Metrics *prometheus.Registry
	// Ready, if set, keeps /readyz at 503 for as long as it returns an error.
	Ready  func() error
	Logger *slog.Logger
}

// stopTime is how long requests have to finish once the server stops.
const stopTime = 3 * time.Second

// Run serves until ctx ends, or a listener fails.
func Run(ctx context.Context, config Config) error {
	log := &pool.Log{Journal: config.Journal, Replica: config.Replica, Figures: config.Figures}
	finished := history.New(filepath.Join(config.DataDir, history.FileName), config.Journal, config.Replica, config.Logger)
	reader, writer := pool.NewReader(log, finished), &pool.Writer{Bus: config.Bus, Log: log}
	defer reader.Close()
	guard := access.NewGuard(log, config.Alone)
	jobLogs := joblogs.New(reader, writer)
	jobFiles := files.New(reader, writer, config.NATS, config.DataDir, config.Logger)
	monitoring := monitor.New(reader, finished, config.Bus, config.Metrics, config.Ready)
	routes := slices.Concat(
		users.New(reader, writer, jobLogs, config.URL).Routes(),
		hosts.New(log, writer, config.NATS, jobFiles.Listening).Routes(),
		shells.New(reader, writer, config.NATS).Routes(),
		eventlog.New(reader).Routes(),
		reports.New(reader, jobFiles.LastError).Routes(),
		dashboard.New(reader).Routes(),
		reloads.Routes(reader, config.NATS),
		jobLogs.Routes(),
		jobFiles.Routes(),
		monitoring.Routes(),
	)
	server := &http.Server{
		Handler:           routing.New(routes, guard, monitoring.Measure, config.Logger),
		TLSConfig:         config.TLS,
		ConnContext:       access.WithPeer,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
	}

	group, ctx := errgroup.WithContext(ctx)
	// The last requests may still read finished jobs.
	serving, served := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		finished.Run(serving)
		return nil
	})
	group.Go(func() error {
		jobFiles.Collect(ctx)
		return nil
	})
	group.Go(func() error {
		jobFiles.FreeCheckpoints(ctx)
		return nil
	})
	group.Go(func() error {
		jobFiles.PayDebts(ctx)
		return nil
	})
	group.Go(func() error {
		guard.Run(ctx)
		return nil
	})
	for _, listener := range []net.Listener{config.TCP, config.Socket} {
		if listener != nil {
			group.Go(func() error { return config.listen(server, listener) })
		}
	}
	group.Go(func() error {
		defer served()
		<-ctx.Done()
		guard.Stop()
		patience, cancel := context.WithTimeout(serving, stopTime)
		defer cancel()
		if server.Shutdown(patience) != nil {
			return server.Close()
		}
		return nil
	})
	return group.Wait()
}

func (config *Config) listen(server *http.Server, listener net.Listener) error {
	var err error
	if listener == config.TCP && config.TLS != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("serving on %s: %w", listener.Addr(), err)
}
