package gateway

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/controller"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// testPool is a real log, controller and gateway.
type testPool struct {
	tb             testing.TB
	config         Config
	admin          *client
	stopGateway    func()
	stopController func()
}

// background runs a service until the returned function is called, or the test ends.
func background(tb testing.TB, run func(context.Context) error) (stop func()) {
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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPool(tb testing.TB) *testPool {
	tb.Helper()
	j, conn := brokertest.Journal(tb)
	p := &testPool{tb: tb, config: Config{
		DataDir: tb.TempDir(), Journal: j, NATS: conn, Bus: bus.New(conn),
		Metrics: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
	}}
	p.config.Replica = p.newReplica()
	p.stopController = background(tb, func(ctx context.Context) error {
		return controller.Run(ctx, controller.Config{
			Name: "test", Journal: j, Replica: p.config.Replica, Bus: p.config.Bus,
			Pool: events.DefaultPoolConfig, Metrics: p.config.Metrics, Logger: p.config.Logger,
		})
	})
	must(p.config.Bus.Do(tb.Context(), &rules.Command{By: rules.Server(), IssueToken: &events.TokenIssued{
		ID: "admin", Name: "boss", Role: events.RoleAdmin, Hash: events.DigestOf([]byte("admin-secret")),
	}}))
	p.admin, p.stopGateway = p.serve(p.config)
	return p
}

func (p *testPool) newReplica() *replica.Replica {
	r := must(replica.Open(p.tb.Context(), p.config.Journal, p.config.Logger))
	background(p.tb, r.Run)
	return r
}

// serve starts a gateway, and returns an admin's client of it.
func (p *testPool) serve(config Config) (*client, func()) {
	config.TCP = must(new(net.ListenConfig).Listen(p.tb.Context(), "tcp", "127.0.0.1:0"))
	stop := background(p.tb, func(ctx context.Context) error { return Run(ctx, config) })
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	p.tb.Cleanup(transport.CloseIdleConnections)
	return &client{p.tb, &http.Client{Transport: transport}, "http://" + config.TCP.Addr().String(), "admin-secret"}, stop
}

// another starts a gateway with its own replica and history, which reaches the controller over NATS.
func (p *testPool) another(change func(*Config)) *client {
	config := p.config
	config.DataDir, config.Replica, config.Bus = p.tb.TempDir(), p.newReplica(), bus.New(config.NATS)
	change(&config)
	admin, _ := p.serve(config)
	return admin
}

// as returns a client with a new token.
func (p *testPool) as(name string, role events.Role) *client {
	token := fetch[api.Token](p.admin, "POST /v1/tokens", fmt.Sprintf(`{"name":%q,"role":%q}`, name, role))
	return p.admin.with(token.Token)
}

type client struct {
	tb    testing.TB
	http  *http.Client
	url   string
	token string
}

func (c *client) with(token string) *client { return &client{c.tb, c.http, c.url, token} }

// open sends a request such as "GET /v1/jobs". Headers are names and values in turn.
func (c *client) open(line, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(c.tb.Context(), method, c.url+path, strings.NewReader(body)))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return must(c.http.Do(request))
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (c *client) send(line, body string, headers ...string) answer {
	return answerOf(c.open(line, body, headers...)) //nolint:bodyclose // answerOf closes it.
}

func answerOf(response *http.Response) answer {
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

// text returns the body of an answer that must be a success.
func (c *client) text(line, body string, headers ...string) string {
	c.tb.Helper()
	got := c.send(line, body, headers...)
	if got.status/100 != 2 {
		c.tb.Fatalf("%s: %d %s", line, got.status, got.body)
	}
	return got.body
}

func fetch[T any](c *client, line, body string, headers ...string) (value T) {
	c.tb.Helper()
	if err := json.Unmarshal([]byte(c.text(line, body, headers...)), &value); err != nil {
		c.tb.Fatalf("%s: %v", line, err)
	}
	return value
}

func get[T any](c *client, path string) T {
	c.tb.Helper()
	return fetch[T](c, "GET "+path, "")
}

// all follows a list's pages. The path must have a query.
func all[T any](c *client, path string) (items []T) {
	c.tb.Helper()
	for next := api.Cursor(""); ; {
		page := get[api.Page[T]](c, path+"&after="+string(next))
		if items, next = append(items, page.Items...), page.Next; next == "" {
			return items
		}
	}
}

func (c *client) submit(spec string) api.Submitted {
	c.tb.Helper()
	return fetch[api.Submitted](c, "POST /v1/jobs", spec)
}

// refused checks that an answer is a problem whose detail has some text.
func refused(tb testing.TB, got answer, status int, detail string) {
	tb.Helper()
	var problem api.Problem
	err := json.Unmarshal([]byte(got.body), &problem)
	if err != nil || got.status != status || problem.Status != status ||
		got.header.Get("Content-Type") != problemMedia || !strings.Contains(problem.Detail, detail) {
		tb.Errorf("got %d %s %.300s, want a %d problem with %q", got.status, got.header.Get("Content-Type"), got.body, status, detail)
	}
}

func same[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// later makes a request in the background.
func (c *client) later(line, body string) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- c.send(line, body) }()
	return done
}

func soon[T any](tb testing.TB, from <-chan T) (value T) {
	tb.Helper()
	select {
	case value = <-from:
	case <-time.After(15 * time.Second):
		tb.Fatal("no answer came")
	}
	return value
}

func TestStoppingEndsStreams(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	stream := p.admin.open("GET /v1/events?follow=true", "")
	defer stream.Body.Close()
	p.stopGateway()
	// Had the server run out of patience, it would have cut the connection.
	if _, err := io.ReadAll(stream.Body); err != nil {
		t.Errorf("the stream did not end cleanly: %v", err)
	}
}

func TestASecondGatewayKnowsWhatTheFirstJustMade(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	// This replica does not follow the log until it is asked for what it lacks.
	behind := must(replica.Open(t.Context(), p.config.Journal, p.config.Logger))
	second := p.another(func(c *Config) { c.Replica = behind })
	alice := p.as("alice", events.RoleUser)
	alice.submit(`{"executable":"x"}`)
	got := second.with(alice.token).later("GET /v1/jobs/1.0", "")
	second.text("GET /healthz", "")
	background(t, behind.Run)
	same(t, "status", soon(t, got).status, http.StatusOK)
	same(t, "cluster", second.submit(`{"executable":"x"}`).Cluster, 2)
}

func TestTheSocketNamesItsPeer(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	path := filepath.Join(t.TempDir(), "s")
	tcp := p.another(func(c *Config) { c.Socket = must(new(net.ListenConfig).Listen(t.Context(), "unix", path)) })
	local := &client{t, &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
	}}, "http://roost", ""}
	me := must(user.Current())
	same(t, "the server's own account", get[api.Identity](local, "/v1/whoami"), api.Identity{Name: events.UserName(me.Username), Role: events.RoleAdmin})
	same(t, "with a token", get[api.Identity](local.with(p.as("bob", events.RoleUser).token), "/v1/whoami").Name, "bob")
	refused(t, local.with("wrong").send("GET /v1/whoami", ""), 401, "token")
	refused(t, tcp.with("").send("GET /v1/whoami", ""), 401, "token")

	const nobody = 65534
	same(t, "another account", must(localIdentity(nobody, 1000)).Role, events.RoleUser)
	same(t, "root", must(localIdentity(0, 1000)).Role, events.RoleAdmin)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	secure := p.another(func(c *Config) {
		c.TLS = &tls.Config{Certificates: certified.TLS.Certificates, MinVersion: tls.VersionTLS12}
	})
	secure.http, secure.url = certified.Client(), strings.Replace(secure.url, "http", "https", 1)
	same(t, "cluster", secure.submit(`{"executable":"x"}`).Cluster, 1)
}

func TestAGatewayThatIsCutOffCallsNothingMissing(t *testing.T) {
	t.Parallel()
	j, conn := brokertest.Journal(t)
	p := &testPool{tb: t, config: Config{
		DataDir: t.TempDir(), Journal: j, Bus: bus.New(conn), Metrics: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
	}}
	issued := &events.TokenIssued{Name: "boss", Role: events.RoleAdmin, Hash: events.DigestOf([]byte("admin-secret"))}
	must(must(j.NewWriter(t.Context(), journal.Position{})).Append(t.Context(), []events.Event{{Seq: 1, Type: issued.Type(), Data: issued}}))
	p.config.Replica = must(replica.Open(t.Context(), j, p.config.Logger))
	admin, _ := p.serve(p.config)
	refused(t, admin.send("GET /v1/jobs/1.0", ""), 404, "no job")
	conn.Close()
	for _, path := range []string{"/v1/jobs/1.0", "/v1/jobs?cluster=1", "/v1/clusters/1", "/v1/events"} {
		refused(t, admin.send("GET "+path, ""), 503, "the log cannot be read")
	}
	refused(t, admin.with("newer").send("GET /v1/whoami", ""), 503, "the log cannot be read")
	admin.text("GET /v1/hosts", "")
}
