package bench

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
	"github.com/roost-sched/roost/services/agent"
)

// simulate runs real agents, whose jobs start no process, until stop is called.
func simulate(b *testing.B, p *pool.Pool, hosts, cpus int) (stop func()) {
	b.Helper()
	ctx, cancel := context.WithCancel(b.Context())
	var joined, running sync.WaitGroup
	for i := range hosts {
		joined.Add(1)
		done := sync.OnceFunc(joined.Done)
		config := agent.Config{
			Servers: []string{p.URL}, Token: p.Token, Name: events.HostName(fmt.Sprint("host", i)),
			Joined: done, Logger: slog.New(slog.DiscardHandler),
		}
		running.Go(func() {
			defer done()
			if err := agent.Simulate(ctx, config, agent.Simulation{CPUs: cpus, Memory: events.Megabytes(1024 * cpus)}); err != nil {
				b.Error(err)
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	b.Cleanup(stop)
	joined.Wait()
	return stop
}

func BenchmarkAgents(b *testing.B) {
	const jobs = 60_000
	var few float64
	b.Run("200", func(b *testing.B) {
		p := pool.Serve(b)
		simulate(b, p, 200, 4)
		few = rate(b, p, jobs/10)
	})
	b.Run("2000", func(b *testing.B) {
		p := pool.Serve(b)
		simulate(b, p, 2000, 4)
		// Two rounds of the agents' longest poll.
		const idle = 20 * time.Second
		server, agents := cpuTime(b, p.Server.PID()), cpuTime(b, os.Getpid())
		time.Sleep(idle)
		share := func(used time.Duration) float64 { return 100 * used.Seconds() / idle.Seconds() }
		server, agents = cpuTime(b, p.Server.PID())-server, cpuTime(b, os.Getpid())-agents
		starts := rate(b, p, jobs)
		judge("2,000 agents of 4 CPUs over HTTP: job starts", starts >= 2000, "2,000 a second", "%.0f a second", starts)
		judge("  the server when idle", share(server) < 10, "under 10% of a core", "%.1f%% (all agents: %.1f%%)", share(server), share(agents))
		if few > 0 {
			judge("  time, to a tenth of the hosts and jobs", 10*few/starts <= 12, "at most 12 times", "%.1f times", 10*few/starts)
		}
	})
}

// longLog is a pool with a million jobs that wait, and a history that grows on request.
type longLog struct {
	*pool.Pool
	b *testing.B
}

func (l longLog) seq() events.Seq { return pool.Must(l.Admin.Seq(l.Context())).Or(l.b) }

// growTo runs jobs until the log has so many events. It returns the server's live heap then.
func (l longLog) growTo(seq events.Seq) float64 {
	defer simulate(l.b, l.Pool, 8, 256)()
	for l.seq() < seq {
		rate(l.b, l.Pool, 25_000)
	}
	return heap(l.b, l.Pool)
}

func (l longLog) restart() time.Duration {
	return median(3, func() time.Duration {
		l.Server.Kill(l.b)
		return timed(l.Restart)
	})
}

func BenchmarkLongLog(b *testing.B) {
	l := longLog{pool.Serve(b), b}
	for shape := range 1000 {
		l.Submit(api.JobSpec{Executable: "/bin/true", Count: 1000, RequestCPUs: 1000 + shape})
	}
	shortHeap, short := l.growTo(500_000), l.restart()
	longHeap, long := l.growTo(5_000_000), l.restart()
	judge("restart with 1,000,000 queued jobs and 5 million events", long < 3*time.Second, "under 3 s", "%s", ms(long))
	judge("  time, to a tenth of the history", long <= 12*short, "at most 12 times", "%.1f times", long.Seconds()/short.Seconds())
	judge("  live heap, to a tenth of the history", longHeap <= 1.5*shortHeap, "flat", "%.0f MiB to %.0f MiB", longHeap/(1<<20), shortHeap/(1<<20))

	var slowest time.Duration
	total := l.seq()
	for at := total / 23; at < total; at += total / 13 {
		slowest = max(slowest, timed(func() { pool.Must(sdk.Collect(l.Admin.Hosts(l.Context(), sdk.AtSeq(at)))).Or(b) }))
	}
	judge("  at=, the slowest of 13", slowest < time.Second, "under 1 s", "%s", ms(slowest))
	verified := float64(total) / timed(l.Verify).Seconds()
	judge("  audit verify, over HTTP", verified >= 200_000, "200,000 events a second", "%.0f a second", verified)
}
