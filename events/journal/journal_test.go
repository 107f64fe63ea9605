package journal

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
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

func (s *testServer) open(tb testing.TB) *Journal {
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

func newLog(tb testing.TB) (*Journal, *Writer) {
	tb.Helper()
	j := newServer(tb).open(tb)
	return j, must(j.NewWriter(tb.Context(), Position{}))(tb)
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

func timeOf(seq events.Seq) time.Time { return time.Unix(1_800_000_000+int64(seq), 0).UTC() }

// numbered makes the events that follow the event after.
func numbered(after events.Seq, data ...events.Data) []events.Event {
	evs := make([]events.Event, len(data))
	for i, d := range data {
		seq := after + events.Seq(i) + 1
		evs[i] = events.Event{Seq: seq, ID: uuid.New(), Time: timeOf(seq), Type: d.Type(), Actor: "alice", Data: d}
	}
	return evs
}

func add(tb testing.TB, w *Writer, data ...events.Data) Position {
	tb.Helper()
	return must(w.Append(tb.Context(), numbered(w.end.Seq, data...)))(tb)
}

// note is an event of about the given size.
func note(size int) events.Data {
	return &events.HostDrained{Host: "node07", Reason: strings.Repeat("x", size)}
}

func submission(value string) *events.JobSubmitted {
	secret := &events.Secret{Salt: "salt", Common: map[string]string{"KEY": value}}
	return &events.JobSubmitted{
		JobRange: events.JobRange{Job: events.JobID{Cluster: 1}, Count: 1}, Cluster: 1, Owner: "alice",
		Spec:         events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "/bin/true"}}},
		SecretDigest: secret.Digest(), Secret: secret,
	}
}

func readAll(ctx context.Context, j *Journal, from Position) (all []events.Event, err error) {
	err = j.Read(ctx, from, func(c *Commit) error {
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
	add(t, w, note(1))
	stream := must(j.js.Stream(t.Context(), streamName))(t)
	if stream.Purge(t.Context()) == nil || stream.DeleteMsg(t.Context(), 1) == nil {
		t.Fatal("NATS let a message go")
	}
}
