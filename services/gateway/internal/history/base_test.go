package history

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// noise is text that packs to no less than half its size.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size]
}

func TestWhatJobsShareIsStoredOnce(t *testing.T) {
	t.Parallel()
	const jobs = 300
	environment := map[string]string{}
	for n := range 100 {
		environment[fmt.Sprint("VAR", n)] = noise(90)
	}
	l := newLog(t)
	submit := func(spec events.ClusterSpec) events.Target {
		return l.do(&rules.Command{Submit: must(rules.NewSubmit(rules.Caller{Name: "alice", Role: events.RoleUser}, spec, "", rand.Text))}).Cluster.Target()
	}
	remove := func(target events.Target) { l.do(&rules.Command{Remove: &rules.JobAction{Target: target}}) }
	sweep := events.ClusterSpec{Common: events.JobSpec{Executable: "x", Environment: environment}}
	for n := range jobs {
		entry := events.JobSpec{Arguments: []string{fmt.Sprint(n)}}
		if n%3 == 0 {
			entry = events.JobSpec{Output: "o", Environment: map[string]string{fmt.Sprint("OWN", n): "1", "VAR7": ""}}
		}
		sweep.Jobs = append(sweep.Jobs, entry)
	}
	cluster := submit(sweep)
	remove(events.Target{Cluster: cluster.Cluster})
	l.do(&rules.Command{Edit: &rules.Edit{Target: cluster, Edit: events.JobEdit{
		Attributes: map[string]events.Expression{"Note": events.Expression(`"` + noise(10_000) + `"`)},
	}}})
	remove(cluster)
	for n := range 50 {
		own := maps.Clone(environment)
		if delete(own, fmt.Sprint("VAR", n)); n%20 == 19 {
			own = map[string]string{"OTHER": "1"}
		}
		remove(submit(events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "x", Environment: own}}}))
	}
	remove(submit(events.ClusterSpec{
		Gang: true, Common: events.JobSpec{Executable: "x", Universe: events.Parallel, Environment: environment},
		Jobs: []events.JobSpec{{Count: 100}, {Executable: "y", Count: 100}},
	}))

	path := filepath.Join(t.TempDir(), FileName)
	h, stop := l.run(path)
	l.verify(h)
	stop()
	// Written out for each job, they take 5 MB.
	if size := must(os.Stat(path)).Size(); size > 400<<10 {
		t.Errorf("the history takes %d KiB", size>>10)
	}
}

func TestOnAFullDiskRowsWaitInMemory(t *testing.T) {
	t.Parallel()
	l := newLog(t)
	path := filepath.Join(t.TempDir(), FileName)
	var full atomic.Bool
	h := New(path, l.journal, l.replica, slog.New(slog.DiscardHandler))
	h.room = func(int) bool { return !full.Load() }
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { h.Run(ctx) })
	defer running.Wait()
	defer cancel()
	size := func() int64 { return must(os.Stat(path)).Size() + must(os.Stat(path+"-wal")).Size() }

	l.finish("before", 3, 1)
	l.verify(h)
	full.Store(true)
	before := size()
	// That is more than SQLite's cache holds.
	for range 4 {
		l.finish(noise(2<<20), 3, 1)
		l.verify(h)
	}
	if size() != before {
		t.Errorf("the history grew by %d bytes on a full disk", size()-before)
	}
	full.Store(false)
	l.finish("after", 1)
	l.verify(h)
	if size() < before+4<<20 {
		t.Errorf("with room again, the history has only %d bytes", size())
	}
}
