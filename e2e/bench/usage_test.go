package bench

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func BenchmarkLiveUsage(b *testing.B) {
	const hosts, cpus, watched = 2000, 25, 20 * time.Second
	p := pool.Serve(b)
	simulateFor(b, p, hosts, cpus, time.Hour)
	first := p.Submit(api.JobSpec{Executable: "/bin/true", Count: hosts * cpus})
	last := events.JobID{Cluster: first.Cluster, Proc: hosts*cpus - 1}
	for p.Job(last).MeasuredAt.IsZero() || pool.Must(p.Admin.Cluster(p.Context(), first.Cluster)).Or(b).Idle > 0 {
		time.Sleep(time.Second)
	}
	time.Sleep(watched / 2) // for the snapshot that those starts bring
	before := cpuTime(b, p.Server.PID())
	time.Sleep(watched)
	share := 100 * (cpuTime(b, p.Server.PID()) - before).Seconds() / watched.Seconds()
	judge("the server, with the figures of 50,000 jobs on 2,000 agents", share < 25, "under 25% of a core", "%.1f%%", share)
}
