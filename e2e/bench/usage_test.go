package bench

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// These hosts report every 2 s, and 2,000 would every 5 s: four times as much in all.
func BenchmarkLiveUsage(b *testing.B) {
	const hosts, cpus, watched = 200, 25, 10 * time.Second
	p := pool.Serve(b)
	simulateFor(b, p, hosts, cpus, time.Hour)
	first := p.Submit(api.JobSpec{Executable: "/bin/true", Count: hosts * cpus})
	last := events.JobID{Cluster: first.Cluster, Proc: hosts*cpus - 1}
	pool.Eventually(b, "every job to run and be measured", func() bool {
		return !p.Job(last).MeasuredAt.IsZero() && pool.Must(p.Admin.Cluster(p.Context(), first.Cluster)).Or(b).Idle == 0
	})
	before := cpuTime(b, p.Server.PID())
	time.Sleep(watched)
	share := 100 * (cpuTime(b, p.Server.PID()) - before).Seconds() / watched.Seconds()
	judge("the server, with the figures of 5,000 jobs on 200 agents", share < 6, "under 6% of a core", "%.1f%%", share)
}
