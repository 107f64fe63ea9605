package bench

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

const clients = 64

// concurrently makes n calls from 64 clients, and returns calls a second.
func concurrently(n int, call func(i int)) float64 {
	var next atomic.Int64
	var callers sync.WaitGroup
	took := timed(func() {
		for range clients {
			callers.Go(func() {
				for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
					call(i)
				}
			})
		}
		callers.Wait()
	})
	return float64(n) / took.Seconds()
}

// postUnlike submits n jobs one by one, no two of which ask for the same.
func postUnlike(b *testing.B, p *pool.Pool, n int) float64 {
	b.Helper()
	return concurrently(n, func(i int) {
		_, err := p.Admin.Submit(b.Context(), api.JobSpec{
			Executable: "/opt/lab/bin/align", Arguments: []string{"--sample", fmt.Sprint("sample-", i)},
			Output: fmt.Sprint("/data/out/", i), RequestMemory: events.Megabytes(100 + i),
		})
		if err != nil {
			b.Error(err)
		}
	})
}

// heap returns the bytes that are live in the server's heap.
func heap(b *testing.B, p *pool.Pool) float64 {
	b.Helper()
	// Asking for this profile collects the garbage.
	p.HTTP(p.Token, http.MethodGet, "/v1/profiles/heap", "")
	_, metrics := p.HTTP(p.Token, http.MethodGet, "/metrics", "")
	match := regexp.MustCompile(`(?m)^go_memstats_heap_alloc_bytes (\S+)$`).FindStringSubmatch(metrics)
	if match == nil {
		b.Fatal("/metrics has no go_memstats_heap_alloc_bytes")
	}
	return pool.Must(strconv.ParseFloat(match[1], 64)).Or(b)
}

func BenchmarkIngest(b *testing.B) {
	var roost float64
	b.Run("roost", func(b *testing.B) {
		const jobs = 100_000
		tenth := postUnlike(b, pool.Serve(b), jobs/10)
		p := pool.Serve(b)
		rss, live := resident(b, p.Server.PID()), heap(b, p)
		roost = postUnlike(b, p, jobs)
		judge("100,000 single-job POSTs from 64 clients: Roost", roost >= 5000, "5,000 a second", "%.0f a second", roost)
		judge("  time, to that of 10,000", 10*tenth/roost <= 12, "at most 12 times", "%.1f times", 10*tenth/roost)
		rss, live = (resident(b, p.Server.PID())-rss)/jobs, (heap(b, p)-live)/jobs
		judge("  memory for each of these unlike jobs", rss <= 1024, "at most 1 KiB", "%.0f bytes resident, %.0f live", rss, live)
	})
	rival := withSlurm(b, func(s *slurm, how tuning) float64 {
		s.run("scontrol", "update", "NodeName=localhost", "State=DRAIN", "Reason=bench")
		calls := concurrently(3000, func(int) { s.sbatch("true") })
		note("  sbatch, "+string(how), "%.0f a second", calls)
		return calls
	})
	if rival > 0 && roost > 0 {
		judge("  Roost to tuned sbatch", roost >= 20*rival, "20 times", "%.1f times", roost/rival)
	}
}

func BenchmarkMillionJobs(b *testing.B) {
	p := pool.Serve(b)
	before := resident(b, p.Server.PID())
	took := timed(func() {
		p.Submit(api.JobSpec{Executable: "/bin/echo", Arguments: []string{"$(Process)"}, Count: api.MaxClusterJobs})
	})
	each := max(resident(b, p.Server.PID())-before, 0) / api.MaxClusterJobs
	judge("one cluster of 1,000,000 jobs: acknowledged", took < time.Second, "under 1 s", "%s", ms(took))
	judge("  memory for each", each <= 200, "at most 200 bytes", "%.1f bytes", each)
}
