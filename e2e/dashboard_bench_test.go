package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
	"github.com/roost-sched/roost/services/agent"
)

// BenchmarkDashboard times each view on a full pool of 1,000 hosts with 100,000
// jobs that all differ: its route alone, and in Chromium from the change of
// address to the drawn page. first-ms is the first time, with nothing cached.
func BenchmarkDashboard(b *testing.B) {
	p := pool.Serve(b)
	crowd(b, p, 1000, 100_000)
	past := "at=" + time.Now().UTC().Format(time.RFC3339Nano)
	waiting := make([]string, 50)
	for i := range waiting {
		waiting[i] = fmt.Sprint("20.", 4950+i)
	}
	for _, route := range []struct{ name, path string }{
		{"summary", "summary"}, {"map", "map?limit=10000"}, {"queue", "queue?limit=50&order=desc"},
		{"why", "why?jobs=" + strings.Join(waiting, ",")}, {"timeline", "timeline"}, {"charts", "charts"}, {"past-map", "map?limit=10000&" + past},
	} {
		b.Run("route/"+route.name, func(b *testing.B) {
			var size int
			timeAgain(b, func() {
				status, body := p.HTTP(p.Token, http.MethodGet, "/v1/dashboard/"+route.path, "")
				if size = len(body); status != http.StatusOK {
					b.Fatal(body)
				}
			})
			b.ReportMetric(float64(size)/1000, "kB")
		})
	}
	page := signedIn(startBrowser(b), b, p, p.Token)
	page.sees("canvas", "1,000 Exhausted")
	for _, view := range []string{"pool", "queue", "timeline", "charts", "job/1.0"} {
		b.Run("page/"+view, func(b *testing.B) {
			page, visits := &tab{b, page.ctx}, 0
			timeAgain(b, func() {
				visits++
				page.visit("/%s?visit=%d", view, visits)
			})
			if notice := page.eval(shown, "#notice"); notice != "" {
				b.Fatal(notice)
			}
		})
	}
}

func timeAgain(b *testing.B, do func()) {
	b.Helper()
	began := time.Now()
	do()
	first := time.Since(began)
	for b.Loop() {
		do()
	}
	b.ReportMetric(float64(first.Milliseconds()), "first-ms")
}

// crowd fills simulated hosts of 8 CPUs with some of the jobs of 20 users.
func crowd(b *testing.B, p *pool.Pool, hosts, jobs int) {
	b.Helper()
	const cpus, users = 8, 20
	ctx, stop := context.WithCancel(b.Context())
	var agents sync.WaitGroup
	b.Cleanup(agents.Wait)
	b.Cleanup(stop)
	joined := make(chan struct{}, hosts)
	for i := range hosts {
		config := agent.Config{
			Servers: []string{p.URL}, Token: p.Token, Name: events.HostName(fmt.Sprintf("node%04d", i)),
			Logger: slog.New(slog.DiscardHandler), Joined: func() { joined <- struct{}{} },
		}
		agents.Go(func() {
			if err := agent.Simulate(ctx, config, agent.Simulation{CPUs: cpus, Memory: 32768, Runtime: time.Hour}); err != nil {
				b.Error(err)
			}
		})
	}
	pool.Eventually(b, "the hosts to join", func() bool { return len(joined) == hosts })
	for user := range users {
		spec := api.ClusterSpec{Common: api.JobSpec{Executable: "/bin/true", Owner: events.UserName(fmt.Sprint("user", user))}}
		for i := range jobs / users {
			spec.Jobs = append(spec.Jobs, api.JobSpec{Arguments: []string{fmt.Sprint(i)}})
		}
		pool.Must(p.Admin.SubmitCluster(p.Context(), spec)).Or(b)
	}
	pool.Eventually(b, "the hosts to fill", func() bool {
		running := 0
		for cluster, err := range p.Admin.Clusters(p.Context(), sdk.ClusterFilter{}) {
			running += pool.Must(cluster, err).Or(b).Running
		}
		return running == hosts*cpus
	})
}
