package rules_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// submitUnlike queues a cluster of jobs, no two of which ask for the same, as a server does: in its own state, and then in its replica.
func (w *world) submitUnlike(tb testing.TB, replica *projection.State, size int) {
	tb.Helper()
	var spec events.ClusterSpec
	for i := range size {
		n := w.State.Counts().Idle + i
		spec.Jobs = append(spec.Jobs, events.JobSpec{
			Executable: "/opt/lab/bin/align", Arguments: []string{"--sample", fmt.Sprint("sample-", n)},
			Output: fmt.Sprint("/data/out/", n), RequestMemory: events.Megabytes(100 + n),
		})
	}
	shared := projection.Shared{}
	w.State.Shared, replica.Shared = shared, shared
	_, err := w.submit(admin(), spec, fmt.Sprint("key", w.State.Seq))
	if err == nil {
		_, err = w.decide()
	}
	for _, e := range w.Take() {
		if err == nil {
			err = replica.Apply(&e)
		}
	}
	if err != nil {
		tb.Fatal(err)
	}
}

func TestUnlikeJobsShareWhatIsEqual(t *testing.T) {
	w, replica := newWorld(), projection.New()
	w.submitUnlike(t, replica, 2)
	id := events.JobID{Cluster: 1, Proc: 1}
	first, own, copied := w.State.Job(events.JobID{Cluster: 1}), w.State.Job(id), replica.Job(id)
	if own.Spec != copied.Spec || own.Origin != copied.Origin {
		t.Error("the replica has a spec or an origin of its own")
	}
	if own.Queue == first.Queue || own.Queue.Traits != first.Queue.Traits || own.Queue.Part(0).Request.Memory != 101 {
		t.Errorf("jobs that differ in memory have the queues %+v and %+v", first.Queue, own.Queue)
	}
}

// BenchmarkUnlikeJobs gives the live heap for each waiting job: in both states, and in the planner's index.
func BenchmarkUnlikeJobs(b *testing.B) {
	const jobs = 20_000
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, size := range []int{1, 1000} {
		b.Run(fmt.Sprint("clusters of ", size), func(b *testing.B) {
			var each float64
			for b.Loop() {
				w, replica, before := newWorld(), projection.New(), live()
				for range jobs / size {
					w.submitUnlike(b, replica, size)
				}
				each = (live() - before) / jobs
				runtime.KeepAlive(w)
				runtime.KeepAlive(replica)
			}
			b.ReportMetric(each, "live-B/job")
		})
	}
}
