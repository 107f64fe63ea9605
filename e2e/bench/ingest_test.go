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

// unlikeSpec is a job with arguments, an output and a request that no other number's has.
func unlikeSpec(n int) api.JobSpec {
	return api.JobSpec{
		Arguments: []string{"--sample", fmt.Sprint("sample-", n)}, Output: fmt.Sprint("/data/out/", n), RequestMemory: events.Megabytes(100 + n),
	}
}

const unlikeProgram = "/opt/lab/bin/align"

// postUnlike submits n unlike jobs one by one.
func postUnlike(b *testing.B, p *pool.Pool, n int) float64 {
	b.Helper()
	return concurrently(n, func(i int) {
		spec := unlikeSpec(i)
		spec.Executable = unlikeProgram
		if _, err := p.Admin.Submit(b.Context(), spec); err != nil {
			b.Error(err)
		}
	})
}

// judgeMemory judges by how much the server grows for each of the jobs that submit queues.
func judgeMemory(b *testing.B, p *pool.Pool, what string, jobs int, submit func()) {
	b.Helper()
	rss, live := resident(b, p.Server.PID()), heap(b, p)
	submit()
	peak := (resident(b, p.Server.PID()) - rss) / float64(jobs)
	time.Sleep(5 * time.Second)
	rss, live = (resident(b, p.Server.PID())-rss)/float64(jobs), (heap(b, p)-live)/float64(jobs)
	judge(what, peak <= 1500, "at most 1,500 bytes", "%.0f bytes resident at once, %.0f after 5 s; %.0f live", peak, rss, live)
}

// growth returns by how much a peer, whose host it closes, grows for each of the jobs that submit queues.
func growth(b *testing.B, p peer, jobs int, submit func()) float64 {
	b.Helper()
	p.closeHost()
	before := resident(b, p.queuePID())
	submit()
	return (resident(b, p.queuePID()) - before) / float64(jobs)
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
		jobs := jobsOr(100_000)
		tenth := postUnlike(b, pool.Serve(b), jobs/10)
		p := pool.Serve(b)
		judgeMemory(b, p, "  memory for each of these unlike jobs", jobs, func() {
			roost = postUnlike(b, p, jobs)
			judge(fmt.Sprint(jobs, " single-job POSTs from 64 clients: Roost"), roost >= 5000, "5,000 a second", "%.0f a second", roost)
			judge("  time, to that of a tenth", 10*tenth/roost <= 12, "at most 12 times", "%.1f times", 10*tenth/roost)
		})
	})
	rival := withPeers(b, func(b *testing.B, s setup) (calls float64) {
		p, jobs := s.start(b), jobsOr(2000)
		each := growth(b, p, jobs, func() { calls = concurrently(jobs, p.queueUnlike) })
		note("  "+s.String(), "%.0f a second and %.0f bytes for each, over %d jobs", calls, each, jobs)
		return calls
	})
	if rival > 0 && roost > 0 {
		judge("  Roost to tuned sbatch", roost >= 20*rival, "20 times", "%.1f times", roost/rival)
	}
}

// BenchmarkUnlikeClusters leaves out Slurm, whose arrays hold only like jobs.
func BenchmarkUnlikeClusters(b *testing.B) {
	const size = 1000
	b.Run("roost", func(b *testing.B) {
		p, clusters := pool.Serve(b), max(jobsOr(100_000)/size, 1)
		judgeMemory(b, p, "memory for each unlike job, in clusters of 1,000: Roost", clusters*size, func() {
			for cluster := range clusters {
				spec := api.ClusterSpec{Common: api.JobSpec{Executable: unlikeProgram}}
				for n := range size {
					spec.Jobs = append(spec.Jobs, unlikeSpec(cluster*size+n))
				}
				pool.Must(p.Admin.SubmitCluster(b.Context(), spec)).Or(b)
			}
		})
	})
	htcondorName.each(b, func(b *testing.B, s setup) float64 {
		h, clusters := startHTCondor(b, s.tuning), max(jobsOr(20_000)/size, 1)
		await(b, "HTCondor to start", h.idle)
		each := growth(b, h, clusters*size, func() {
			for cluster := range clusters {
				h.unlike(size, fmt.Sprint(cluster*size, " + $(Process)"))
			}
		})
		note("  "+s.String(), "%.0f bytes, over %d jobs", each, clusters*size)
		return each
	})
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
