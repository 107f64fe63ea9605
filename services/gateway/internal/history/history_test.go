package history

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// testLog writes commands to a real journal, and notes the jobs that they finish.
type testLog struct {
	tb      testing.TB
	journal *store.Store
	writer  *store.Writer
	replica *replica.Replica
	tx      rules.Tx
	effects projection.Effects
}

func newLog(tb testing.TB) *testLog {
	tb.Helper()
	l := &testLog{tb: tb, tx: rules.Tx{State: projection.New()}}
	l.tx.State.Effects = &l.effects
	l.journal, _ = brokertest.Journal(tb)
	l.writer = must(l.journal.NewWriter(tb.Context(), journal.Position{}))
	l.replica = must(replica.Open(tb.Context(), l.journal, slog.New(slog.DiscardHandler)))
	return l
}

func (l *testLog) do(command *rules.Command) rules.Result {
	command.By = rules.Caller{Name: "alice", Role: events.RoleUser}
	l.tx.SetTime(time.Now())
	result := must(l.tx.Do(command))
	evs := l.tx.Take()
	for i := range evs {
		evs[i].ID = uuid.New()
	}
	must(l.writer.Append(l.tb.Context(), evs))
	check(l.tb, l.replica.CatchUp(l.tb.Context()))
	return result
}

// finish submits like jobs, removes some of them one by one, and then the rest.
func (l *testLog) finish(executable string, count int, singly ...int) {
	spec := events.ClusterSpec{Jobs: []events.JobSpec{{Executable: executable, Count: count, Environment: map[string]string{"K": "v"}}}}
	submit := must(rules.NewSubmit(rules.Caller{Name: "alice", Role: events.RoleUser}, spec, "", rand.Text))
	cluster := l.do(&rules.Command{Submit: submit}).Cluster
	for _, proc := range singly {
		l.do(&rules.Command{Remove: &rules.JobAction{Target: events.Target{Cluster: cluster, Proc: proc}}})
	}
	l.do(&rules.Command{Remove: &rules.JobAction{Target: cluster.Target()}})
}

// run starts a history. stop returns what it logged.
func (l *testLog) run(path string) (h *History, stop func() string) {
	var logged bytes.Buffer
	h = New(path, l.journal, l.replica, slog.New(slog.NewTextHandler(&logged, nil)))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { h.Run(ctx) })
	stop = func() string {
		cancel()
		running.Wait()
		return logged.String()
	}
	l.tb.Cleanup(func() { stop() })
	return h, stop
}

// verify checks that the history has all that the log finished, and nothing else.
func (l *testLog) verify(h *History) {
	l.tb.Helper()
	ctx := l.tb.Context()
	for i := range l.effects.Finished {
		finished := &l.effects.Finished[i]
		for _, id := range []events.JobID{finished.ID, finished.Last()} {
			got, _, err := h.Job(ctx, id)
			check(l.tb, err)
			if got, want := must(json.Marshal(got)), must(json.Marshal(finished.One(id.Proc))); !bytes.Equal(got, want) {
				l.tb.Fatalf("job %s is\n%s, want\n%s", id, got, want)
			}
		}
	}
	for _, want := range l.effects.Clusters {
		if got, _, err := h.Cluster(ctx, want.ID); err != nil || got != want {
			l.tb.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
	rows, err := h.Jobs(ctx, Query{Last: events.JobID{Cluster: 1000}, Limit: 1000})
	if err != nil || len(rows) != len(l.effects.Finished) {
		l.tb.Fatalf("got %d rows, %v; want %d", len(rows), err, len(l.effects.Finished))
	}
}

func TestAMillionJobsAreAFewRowsAndOneSpec(t *testing.T) {
	t.Parallel()
	l, path := newLog(t), filepath.Join(t.TempDir(), "a dir?", FileName)
	check(t, os.Mkdir(filepath.Dir(path), 0o700))
	h, stop := l.run(path)
	l.finish(noise(40<<10), 1_000_000, 0, 17, 500_000)
	l.verify(h)
	l.finish("x", 1)
	l.verify(h)
	stop()
	file := must(os.ReadFile(path))
	if len(file) > 80<<10 {
		t.Errorf("with a spec of 40 KiB, it has %d bytes", len(file))
	}
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("a file with environments has the mode %v", mode)
	}
}

func TestTheCacheIsRebuilt(t *testing.T) {
	t.Parallel()
	rewrite := func(t *testing.T, path string, change func([]byte) []byte) {
		t.Helper()
		check(t, os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
	}
	for name, c := range map[string]struct {
		harm    func(t *testing.T, path string)
		rebuilt bool
	}{
		"behind":  {harm: func(*testing.T, string) {}},
		"deleted": {harm: func(t *testing.T, path string) { t.Helper(); check(t, os.Remove(path)) }},
		"not a database": {rebuilt: true, harm: func(t *testing.T, path string) {
			t.Helper()
			rewrite(t, path, func(file []byte) []byte { return bytes.Repeat([]byte("x"), len(file)) })
		}},
		"cut short": {rebuilt: true, harm: func(t *testing.T, path string) {
			t.Helper()
			rewrite(t, path, func(file []byte) []byte { return file[:len(file)/2] })
		}},
		"one bit changed": {rebuilt: true, harm: func(t *testing.T, path string) {
			t.Helper()
			s, _, err := openStore(t.Context(), path, nil)
			check(t, err)
			var body []byte
			check(t, s.db.QueryRowContext(t.Context(), `SELECT body FROM bases`).Scan(&body))
			s.close()
			rewrite(t, path, func(file []byte) []byte {
				file[bytes.Index(file, body)+len(body)/2] ^= 1
				return file
			})
		}},
		"of another log": {rebuilt: true, harm: func(t *testing.T, path string) {
			t.Helper()
			check(t, os.Remove(path))
			other := newLog(t)
			h, stop := other.run(path)
			other.finish("other", 7)
			other.verify(h)
			stop()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, path := newLog(t), filepath.Join(t.TempDir(), FileName)
			h, stop := l.run(path)
			l.finish("first", 1)
			l.finish("second", 5, 2)
			l.verify(h)
			stop()
			c.harm(t, path)
			l.finish("unseen", 3, 1)
			h, stop = l.run(path)
			l.finish("last", 2)
			l.verify(h)
			if logged := stop(); strings.Contains(logged, "rebuilding") != c.rebuilt {
				t.Errorf("it logged %q", logged)
			}
		})
	}
}

func TestReadsSayWhyTheCacheCannotBeWrittenUntilItCan(t *testing.T) {
	t.Parallel()
	l, dir := newLog(t), filepath.Join(t.TempDir(), "missing")
	h, _ := l.run(filepath.Join(dir, FileName))
	l.finish("x", 2)
	id := events.JobID{Cluster: 1}
	if _, _, err := h.Job(t.Context(), id); !errors.Is(err, ErrBehind) || !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	check(t, os.Mkdir(dir, 0o700))
	for h.Lag() > 0 {
		h.mu.Lock()
		progress, done := h.progress, h.stored >= h.needed
		h.mu.Unlock()
		if !done {
			<-progress
		}
	}
	l.verify(h)
}

func BenchmarkWrite(b *testing.B) {
	for _, total := range []int{1, 1_000_000} {
		b.Run(fmt.Sprint("cluster of ", total), func(b *testing.B) {
			l := newLog(b)
			l.finish("/bin/true", total)
			record := l.effects.Finished[0].One(0)
			record.Past = &projection.Past{
				Starts: 1, Exits: 1, FirstStartedAt: record.Since, StartedAt: record.Since, Exit: new(events.Exit),
				Nodes: []projection.Place{{Host: "node07", Slot: "slot1_2@node07"}}, WallTime: 0.01,
			}
			s, _, err := openStore(b.Context(), filepath.Join(b.TempDir(), FileName), func(int) bool { return true })
			check(b, err)
			defer s.close()
			var next batch
			for n := 0; b.Loop(); n++ {
				record.ID = events.JobID{Cluster: events.ClusterID(1 + n/total), Proc: n % total}
				if next.jobs = append(next.jobs, record); len(next.jobs) == 1000 {
					check(b, s.write(b.Context(), &next))
					next.jobs = next.jobs[:0]
				}
			}
		})
	}
}
