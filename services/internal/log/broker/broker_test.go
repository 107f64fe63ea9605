package broker

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/log/store"
)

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

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// transcript is what a broker logged.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func start(t *testing.T, cfg Config) (*Broker, *transcript) {
	t.Helper()
	log := new(transcript)
	cfg.Log = slog.New(slog.NewTextHandler(log, nil))
	b := must(Start(t.Context(), cfg))(t)
	t.Cleanup(func() {
		if b.Close(); t.Failed() {
			t.Logf("the log of %q:\n%.8000s", cfg.Name, log)
		}
	})
	return b, log
}

func wantRefusal(t *testing.T, cfg Config, text string) {
	t.Helper()
	cfg.Log = slog.New(slog.DiscardHandler)
	b, err := Start(t.Context(), cfg)
	if err == nil {
		b.Close()
	}
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func after(at journal.Position, data events.Data) []events.Event {
	return []events.Event{{Seq: at.Seq + 1, ID: uuid.New(), Time: time.Now(), Type: data.Type(), Actor: "alice", Data: data}}
}

func note(size int) events.Data {
	return &events.HostDrained{Host: "a", Reason: strings.Repeat("x", size)}
}

func end(t *testing.T, j *store.Store) (last journal.Position) {
	t.Helper()
	check(t, j.Read(t.Context(), journal.Position{}, func(c *journal.Commit) error {
		last = c.End
		return nil
	}))
	return last
}

func appendNote(t *testing.T, j *store.Store) journal.Position {
	t.Helper()
	at := end(t, j)
	return must(must(j.NewWriter(t.Context(), at))(t).Append(t.Context(), after(at, note(1))))(t)
}

func TestADataDirectoryHasOneServer(t *testing.T) {
	t.Parallel()
	cfg := Config{DataDir: t.TempDir()}
	first, _ := start(t, cfg)
	if s := first.node.server.Load(); s.Addr() != nil || s.ClusterAddr() != nil || !s.JetStreamConfig().SyncAlways {
		t.Errorf("it listens on %v and %v, with %+v", s.Addr(), s.ClusterAddr(), s.JetStreamConfig())
	}
	want := appendNote(t, must(first.Journal(t.Context()))(t))
	wantRefusal(t, cfg, "in use by another Roost server")
	asInAChild := must(syscall.Dup(int(first.lock.Fd())))(t)
	defer syscall.Close(asInAChild)
	first.Close()

	wantRefusal(t, Config{DataDir: cfg.DataDir, Name: "a", ClusterListen: "127.0.0.1:1", Peers: []string{"127.0.0.1:1"}, ClusterSecret: "s"},
		"belongs to a server on its own")
	second, _ := start(t, cfg)
	if got := end(t, must(second.Journal(t.Context()))(t)); got != want {
		t.Errorf("the log ends at %+v, want %+v", got, want)
	}
}

func TestSettingsThatDoNotFitAreRefused(t *testing.T) {
	t.Parallel()
	const self = "127.0.0.1:1"
	for text, cfg := range map[string]Config{
		"cannot go with":        {URL: "nats://" + self, Peers: []string{self}},
		"needs both":            {ClusterListen: self},
		"--name":                {ClusterListen: self, Peers: []string{self}},
		"--cluster-secret-file": {Name: "a", ClusterListen: self, Peers: []string{self}, ClusterSecret: "\r\n"},
		`--peers: "b" is not`:   {Name: "a", ClusterListen: self, Peers: []string{"b"}, ClusterSecret: "s"},
		"for an existing NATS":  {CredentialsFile: "roost.creds"},
		"TLS for NATS needs":    {TLSCert: "a.pem", TLSKey: "a.key"},
	} {
		cfg.DataDir = t.TempDir()
		wantRefusal(t, cfg, text)
	}
}
