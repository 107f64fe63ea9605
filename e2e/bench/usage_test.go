package bench

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent"
)

// BenchmarkLiveUsage has ten groups fill their quotas, with more jobs waiting, on hosts that start jobs only while a probe passes.
func BenchmarkLiveUsage(b *testing.B) {
	const hosts, groups, running, waiting, watched = 2000, 10, 50_000, 10_000, 30 * time.Second
	var names, settings []string
	for i := range groups {
		names = append(names, fmt.Sprint("group", i))
		settings = append(settings, fmt.Sprintf("GROUP_QUOTA_%s = %d", names[i], running/groups))
	}
	p := pool.Serve(b, pool.Config(b, append(settings, "GROUP_NAMES = "+strings.Join(names, ", "))...))
	probedHosts(b, p, hosts, watched)
	var firsts []events.JobID
	for _, name := range names {
		firsts = append(firsts, p.Submit(api.JobSpec{Executable: "/bin/true", Count: (running + waiting) / groups, AccountingGroup: events.UserName(name)}))
	}
	// Each group's last job to start stands for the others.
	measuredSince := func(first events.JobID, since time.Time) bool {
		return p.Job(events.JobID{Cluster: first.Cluster, Proc: running/groups - 1}).MeasuredAt.After(since)
	}
	for _, first := range firsts {
		pool.Eventually(b, "a group's jobs to run and be measured", func() bool { return measuredSince(first, time.Time{}) })
	}
	seq := func() events.Seq { return pool.Must(p.Admin.Seq(p.Context())).Or(b) }
	pool.Eventually(b, "the log to come to rest", func() bool {
		before := seq()
		time.Sleep(5 * time.Second)
		return seq() == before
	})

	rested, began, before := seq(), time.Now(), cpuTime(b, p.Server.PID())
	time.Sleep(watched)
	share := 100 * (cpuTime(b, p.Server.PID()) - before).Seconds() / time.Since(began).Seconds()
	judge("the server, with the figures of 50,000 jobs on 2,000 agents", share < 15, "under 15% of a core", "%.1f%%", share)
	if written := seq() - rested; written > 0 {
		b.Errorf("%d events were written after event %d, while nothing changed", written, rested)
	}
	for _, first := range firsts {
		if n := pool.Must(p.Admin.Cluster(p.Context(), first.Cluster)).Or(b).Running; n != running/groups || !measuredSince(first, began) {
			b.Errorf("cluster %d has %d jobs running, or their figures have stopped coming", first.Cluster, n)
		}
	}
}

// probedHosts runs simulated agents with a health probe each, and the stream of calls that a real one keeps open.
func probedHosts(b *testing.B, p *pool.Pool, hosts int, period time.Duration) {
	b.Helper()
	host := agent.Simulation{CPUs: 32, Memory: 32 << 10, Runtime: time.Hour, ConfigFile: pool.WriteFile(b, pool.Dir(b), "host.config", strings.Join([]string{
		"STARTD_CRON_JOBLIST = health", "STARTD_CRON_health_EXECUTABLE = /bin/echo", "STARTD_CRON_health_ARGS = Healthy = true",
		fmt.Sprint("STARTD_CRON_health_PERIOD = ", period.Seconds()), "START = Healthy =?= true",
	}, "\n"))}
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	b.Cleanup(func() { cancel(); running.Wait() })
	for i := range hosts {
		joined := make(chan struct{})
		done := sync.OnceFunc(func() { close(joined) })
		config := agent.Config{
			Servers: []string{p.URL}, Token: p.Token, Name: events.HostName(fmt.Sprint("host", i)), Joined: done, Logger: slog.New(slog.DiscardHandler),
		}
		running.Go(func() {
			defer done()
			if err := agent.Simulate(ctx, config, host); err != nil {
				b.Error(err)
			}
		})
		<-joined
		request := pool.Must(http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s/v1/hosts/%s/calls", p.URL, config.Name), nil)).Or(b)
		request.Header.Set("Authorization", "Bearer "+p.Token)
		calls := pool.Must(http.DefaultClient.Do(request)).Or(b) //nolint:bodyclose // Its reader closes it.
		if calls.StatusCode != http.StatusOK {
			b.Fatalf("listening for calls: %s", calls.Status)
		}
		running.Go(func() {
			defer calls.Body.Close()
			_, _ = io.Copy(io.Discard, calls.Body)
		})
	}
}
