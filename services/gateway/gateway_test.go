package gateway_test

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/gateway"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

func TestStoppingEndsStreams(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	stream := p.Admin.Open("GET /v1/events?follow=true", "")
	defer stream.Body.Close()
	p.StopGateway()
	// Had the server run out of patience, it would have cut the connection.
	if _, err := io.ReadAll(stream.Body); err != nil {
		t.Errorf("the stream did not end cleanly: %v", err)
	}
}

func TestASecondGatewayKnowsWhatTheFirstJustMade(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	// This replica does not follow the log until it is asked for what it lacks.
	behind := gatewaytest.Must(replica.Open(t.Context(), p.Config.Journal, p.Config.Logger))
	second := p.Another(func(c *gateway.Config) { c.Replica = behind })
	alice := p.As("alice", events.RoleUser)
	alice.Submit(`{"executable":"x"}`)
	got := second.With(alice.Token).Later("GET /v1/jobs/1.0", "")
	second.Text("GET /healthz", "")
	gatewaytest.Background(t, behind.Run)
	gatewaytest.Same(t, "status", gatewaytest.Soon(t, got).Status, http.StatusOK)
	gatewaytest.Same(t, "cluster", second.Submit(`{"executable":"x"}`).Cluster, 2)
}

func TestTheSocketNamesItsPeer(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	path := filepath.Join(t.TempDir(), "s")
	tcp := p.Another(func(c *gateway.Config) {
		c.Socket = gatewaytest.Must(new(net.ListenConfig).Listen(t.Context(), "unix", path))
	})
	local := &gatewaytest.Client{TB: t, HTTP: &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
	}}, URL: "http://roost"}
	me := gatewaytest.Must(user.Current())
	gatewaytest.Same(t, "the server's own account", gatewaytest.Get[api.Identity](local, "/v1/whoami"), api.Identity{Name: events.UserName(me.Username), Role: events.RoleAdmin})
	gatewaytest.Same(t, "with a token", gatewaytest.Get[api.Identity](local.With(p.As("bob", events.RoleUser).Token), "/v1/whoami").Name, "bob")
	gatewaytest.Refused(t, local.With("wrong").Send("GET /v1/whoami", ""), 401, "token")
	gatewaytest.Refused(t, tcp.With("").Send("GET /v1/whoami", ""), 401, "token")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	secure := p.Another(func(c *gateway.Config) {
		c.TLS = &tls.Config{Certificates: certified.TLS.Certificates, MinVersion: tls.VersionTLS12}
	})
	secure.HTTP, secure.URL = certified.Client(), strings.Replace(secure.URL, "http", "https", 1)
	gatewaytest.Same(t, "cluster", secure.Submit(`{"executable":"x"}`).Cluster, 1)
}

func TestAGatewayThatIsCutOffCallsNothingMissing(t *testing.T) {
	t.Parallel()
	j, conn := brokertest.Journal(t)
	p := &gatewaytest.Pool{TB: t, Config: gateway.Config{
		DataDir: t.TempDir(), Journal: j, NATS: conn, Bus: bus.New(conn), Metrics: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
	}}
	issued := &events.TokenIssued{Name: "boss", Role: events.RoleAdmin, Hash: events.DigestOf([]byte("admin-secret"))}
	gatewaytest.Must(gatewaytest.Must(j.NewWriter(t.Context(), journal.Position{})).Append(t.Context(), []events.Event{{Seq: 1, Type: issued.Type(), Data: issued}}))
	p.Config.Replica = gatewaytest.Must(replica.Open(t.Context(), j, p.Config.Logger))
	cutOff, _ := p.Serve(p.Config)
	p.Config.DataDir, p.Config.Alone = t.TempDir(), true
	admin, _ := p.Serve(p.Config)
	gatewaytest.Refused(t, admin.Send("GET /v1/jobs/1.0", ""), 404, "no job")
	stream := cutOff.Open("GET /v1/hosts/a/calls", "")
	defer stream.Body.Close()
	conn.Close()
	for _, path := range []string{"/v1/jobs/1.0", "/v1/jobs?cluster=1", "/v1/clusters/1", "/v1/events"} {
		gatewaytest.Refused(t, admin.Send("GET "+path, ""), 503, "the log cannot be read")
	}
	gatewaytest.Refused(t, admin.With("newer").Send("GET /v1/whoami", ""), 503, "the log cannot be read")

	// A server with peers may have missed a revocation, so after a few seconds it takes no token.
	_, _ = io.Copy(io.Discard, stream.Body)
	gatewaytest.Refused(t, cutOff.Send("GET /v1/hosts", ""), 503, "cut off")
	admin.Text("GET /v1/hosts", "")
}
