// Package gatewaytest runs a real log, controller and gateway for tests, with
// clients and hosts that speak to it over HTTP.
package gatewaytest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/controller"
	"github.com/roost-sched/roost/services/gateway"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// Pool is a real log, controller and gateway.
type Pool struct {
	TB             testing.TB
	Config         gateway.Config
	Admin          *Client
	StopGateway    func()
	StopController func()
}

// Background runs a service until the returned function is called, or the test ends.
func Background(tb testing.TB, run func(context.Context) error) (stop func()) {
	tb.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			tb.Errorf("a service failed: %v", err)
		}
	})
	tb.Cleanup(stop)
	return stop
}

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NewPool starts a pool that stops with the test.
func NewPool(tb testing.TB) *Pool {
	tb.Helper()
	j, conn := brokertest.Journal(tb)
	p := &Pool{TB: tb, Config: gateway.Config{
		DataDir: tb.TempDir(), Journal: j, NATS: conn, Bus: bus.New(conn),
		Metrics: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
	}}
	p.Config.Replica = p.NewReplica()
	p.StopController = Background(tb, func(ctx context.Context) error {
		return controller.Run(ctx, controller.Config{
			Name: "test", Journal: j, Replica: p.Config.Replica, Bus: p.Config.Bus,
			Pool: events.DefaultPoolConfig, Metrics: p.Config.Metrics, Logger: p.Config.Logger,
		})
	})
	Must(p.Config.Bus.Do(tb.Context(), &rules.Command{By: rules.Server(), IssueToken: &events.TokenIssued{
		ID: "admin", Name: "boss", Role: events.RoleAdmin, Hash: events.DigestOf([]byte("admin-secret")),
	}}))
	p.Admin, p.StopGateway = p.Serve(p.Config)
	return p
}

// NewReplica returns one more replica that follows the log.
func (p *Pool) NewReplica() *replica.Replica {
	r := Must(replica.Open(p.TB.Context(), p.Config.Journal, p.Config.Logger))
	Background(p.TB, r.Run)
	return r
}

// Serve starts a gateway, and returns an admin's client of it.
func (p *Pool) Serve(config gateway.Config) (*Client, func()) {
	config.TCP = Must(new(net.ListenConfig).Listen(p.TB.Context(), "tcp", "127.0.0.1:0"))
	stop := Background(p.TB, func(ctx context.Context) error { return gateway.Run(ctx, config) })
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	p.TB.Cleanup(transport.CloseIdleConnections)
	return &Client{p.TB, &http.Client{Transport: transport}, "http://" + config.TCP.Addr().String(), "admin-secret"}, stop
}

// Another starts a gateway with its own replica and history, which reaches the controller over NATS.
func (p *Pool) Another(change func(*gateway.Config)) *Client {
	config := p.Config
	config.DataDir, config.Replica, config.Bus = p.TB.TempDir(), p.NewReplica(), bus.New(config.NATS)
	change(&config)
	admin, _ := p.Serve(config)
	return admin
}

// As returns a client with a new token.
func (p *Pool) As(name string, role events.Role) *Client {
	token := Fetch[api.Token](p.Admin, "POST /v1/tokens", fmt.Sprintf(`{"name":%q,"role":%q}`, name, role))
	return p.Admin.With(token.Token)
}
