package store

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

// testServer is a real NATS server that a test can restart.
type testServer struct {
	dir     string
	running chan *server.Server
}

func (s *testServer) start(tb testing.TB) {
	tb.Helper()
	ns := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, SyncAlways: true, StoreDir: s.dir}))(tb)
	ns.Start()
	s.running <- ns
}

func (s *testServer) stop() {
	ns := <-s.running
	ns.Shutdown()
	ns.WaitForShutdown()
}

func (s *testServer) InProcessConn() (net.Conn, error) {
	select {
	case ns := <-s.running:
		defer func() { s.running <- ns }()
		return ns.InProcessConn()
	default:
		return nil, nats.ErrNoServers
	}
}

func (s *testServer) open(tb testing.TB) *Store {
	tb.Helper()
	nc := must(nats.Connect("", nats.InProcessServer(s), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))(tb)
	tb.Cleanup(nc.Close)
	return must(Open(tb.Context(), nc, Options{}))(tb)
}

func newServer(tb testing.TB) *testServer {
	tb.Helper()
	s := &testServer{dir: tb.TempDir(), running: make(chan *server.Server, 1)}
	s.start(tb)
	tb.Cleanup(s.stop)
	return s
}

func newLog(tb testing.TB) (*Store, *Writer) {
	tb.Helper()
	j := newServer(tb).open(tb)
	return j, must(j.NewWriter(tb.Context(), logformat.Position{}))(tb)
}

func add(tb testing.TB, w *Writer, data ...events.Data) logformat.Position {
	tb.Helper()
	return must(w.Append(tb.Context(), logtest.Numbered(w.end.Seq, data...)))(tb)
}

func readAll(ctx context.Context, j *Store, from logformat.Position) (all []events.Event, err error) {
	err = j.Read(ctx, from, func(c *logformat.Commit) error {
		evs, err := c.Events()
		all = append(all, evs...)
		return err
	})
	return all, err
}

func TestOpenRefusesAStreamThatForgets(t *testing.T) {
	t.Parallel()
	j, _ := newLog(t)
	config := must(j.js.Stream(t.Context(), streamName))(t).CachedInfo().Config
	config.MaxAge = time.Hour
	must(j.js.UpdateStream(t.Context(), config))(t)
	if _, err := Open(t.Context(), j.nc, Options{}); err == nil || !strings.Contains(err.Error(), "no age limit") {
		t.Fatalf("got %v", err)
	}
}

func TestTheLogCannotBeTrimmed(t *testing.T) {
	t.Parallel()
	j, w := newLog(t)
	add(t, w, logtest.Note(1))
	stream := must(j.js.Stream(t.Context(), streamName))(t)
	if stream.Purge(t.Context()) == nil || stream.DeleteMsg(t.Context(), 1) == nil {
		t.Fatal("NATS let a message go")
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		check(tb, err)
		return value
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
