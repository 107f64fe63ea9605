package bench

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func sixteenSlots(b *testing.B) *pool.Pool {
	b.Helper()
	return pool.Up(b, "--cpus", "16", "--memory", "16384")
}

// rate runs n jobs of /bin/true, and returns jobs a second from the submission to the last exit.
func rate(b *testing.B, p *pool.Pool, n int) float64 {
	b.Helper()
	took := timed(func() {
		id := p.Submit(api.JobSpec{Executable: "/bin/true", Count: n})
		if cluster := pool.Must(p.Admin.Wait(b.Context(), id.Cluster)).Or(b); cluster.Completed != n || cluster.Failed > 0 {
			b.Fatalf("cluster = %+v", cluster)
		}
	})
	return float64(n) / took.Seconds()
}

func BenchmarkReady(b *testing.B) {
	note("one sync of this disk", "%s", ms(syncTime(b)))
	took := median(5, func() time.Duration {
		var p *pool.Pool
		defer func() { p.Server.Stop(b) }()
		return timed(func() { p = sixteenSlots(b) })
	})
	judge("roost up, from start to /readyz", took < time.Second, "under 1 s", "%s", ms(took))
}

func BenchmarkThroughput(b *testing.B) {
	const jobs = 5000
	var roost, floor float64
	b.Run("roost", func(b *testing.B) {
		floor = median(3, func() float64 {
			xargs := exec.Command("xargs", "-P16", "-n1", "/bin/true")
			// Its processes get as plain an environment as jobs do.
			xargs.Stdin, xargs.Env = strings.NewReader(strings.Repeat("x\n", jobs)), []string{}
			return jobs / timed(func() { pool.Must(0, xargs.Run()).Or(b) }).Seconds()
		})
		p := sixteenSlots(b)
		roost = median(3, func() float64 { return rate(b, p, jobs) })
		note("5,000 jobs on 16 slots: xargs -P16", "%.0f a second", floor)
		judge("  Roost", roost >= 0.6*floor, "60% of xargs", "%.0f a second, %.0f%% of xargs", roost, 100*roost/floor)
		note("  log for each job", "%.0f bytes", float64(len(p.MustRun("audit", "export")))/(3*jobs))

		stallReaders(b, p, 8)
		note("  with 8 stalled readers of events", "%.0f a second", rate(b, p, jobs))
	})
	rival := withSlurm(b, func(s *slurm, how tuning) float64 {
		n := map[tuning]int{stock: 96, tuned: 1000}[how]
		took := timed(func() {
			s.sbatch(fmt.Sprint("--array=1-", n), "true")
			pool.Eventually(s.b, "Slurm's jobs", func() bool { return s.succeeded() >= n })
		})
		note("  Slurm, "+string(how), "%.1f a second, over %d jobs", float64(n)/took.Seconds(), n)
		return float64(n) / took.Seconds()
	})
	if rival > 0 && roost > 0 {
		judge("  Roost to tuned Slurm", roost >= 15*rival, "15 times", "%.1f times", roost/rival)
	}
}

// stallReaders opens event streams that are never read.
func stallReaders(b *testing.B, p *pool.Pool, n int) {
	b.Helper()
	for range n {
		request := pool.Must(http.NewRequestWithContext(b.Context(), http.MethodGet, p.URL+"/v1/events?follow=true", nil)).Or(b)
		request.Header.Set("Authorization", "Bearer "+p.Token)
		response, err := http.DefaultClient.Do(request)
		pool.Must(0, err).Or(b)
		b.Cleanup(func() { response.Body.Close() })
		pool.Must(io.CopyN(io.Discard, response.Body, 1)).Or(b)
	}
}

func stampJob(path string) api.JobSpec {
	return api.JobSpec{Executable: "/bin/date", Arguments: []string{"+%s%N"}, Output: path}
}

// latency is the median time from before a submission to the job's own timestamp.
func latency(b *testing.B, p *pool.Pool) time.Duration {
	b.Helper()
	return median(101, func() time.Duration {
		// The pool goes idle between samples, as it would between a user's jobs.
		time.Sleep(20 * time.Millisecond)
		began := time.Now()
		path := filepath.Join(p.Dir, fmt.Sprint(began.UnixNano()))
		p.AwaitCluster(p.Submit(stampJob(path)).Cluster)
		return stamped(b, path).Sub(began)
	})
}

func BenchmarkLatency(b *testing.B) {
	var roost time.Duration
	b.Run("roost", func(b *testing.B) {
		p, target := sixteenSlots(b), 10*time.Millisecond+3*syncTime(b)
		roost = latency(b, p)
		judge("submit to process start: Roost", roost < target, "under "+ms(target), "%s", ms(roost))
		for shape := range 1000 {
			p.Submit(api.JobSpec{Executable: "/bin/true", Count: 1000, Requirements: events.Expression(fmt.Sprint("TARGET.Site =?= ", shape))})
		}
		behind := latency(b, p)
		judge("  behind 1,000,000 jobs that cannot run", behind < 2*roost, "under twice that", "%s", ms(behind))
	})
	rival := withSlurm(b, func(s *slurm, how tuning) float64 {
		gap := 3 * time.Second
		took := median(5, func() time.Duration {
			s.awaitIdle()
			// Uneven gaps do not fall in step with Slurm's timers.
			gap += 430 * time.Millisecond
			time.Sleep(gap)
			began := time.Now()
			path := s.path(fmt.Sprint(began.UnixNano()))
			s.sbatch("--output="+path, "--wrap", "exec date +%s%N")
			return stamped(s.b, path).Sub(began)
		})
		note("  Slurm, "+string(how), "%s", ms(took))
		return took.Seconds()
	})
	if rival > 0 && roost > 0 {
		judge("  Roost to tuned Slurm", roost.Seconds() <= rival/10, "a tenth", "1/%.0f", rival/roost.Seconds())
	}
}

func BenchmarkHandover(b *testing.B) {
	b.Run("roost", func(b *testing.B) {
		p, target := sixteenSlots(b), 25*time.Millisecond+3*syncTime(b)
		took := median(21, func() time.Duration {
			end := filepath.Join(p.Dir, fmt.Sprint(time.Now().UnixNano()))
			gang := pool.Shell("[ $ROOST_NODE = 0 ] || exec sleep 600; sleep 0.2; exec date +%s%N > " + end)
			gang.Universe, gang.MachineCount = events.Parallel, 16
			p.AwaitState(p.Submit(gang), events.Running)
			p.AwaitCluster(p.Submit(stampJob(end + ".next")).Cluster)
			return stamped(b, end+".next").Sub(stamped(b, end))
		})
		judge("a 16-node gang's exit to the next start: Roost", took < target, "under "+ms(target), "%s", ms(took))
	})
	withSlurm(b, func(s *slurm, how tuning) float64 {
		took := median(3, func() time.Duration {
			s.awaitIdle()
			end := s.path(fmt.Sprint(time.Now().UnixNano()))
			s.sbatch("--ntasks=16", "--wrap", fmt.Sprintf("date +%%s%%N > %[1]s.up; srun sleep 2; exec date +%%s%%N > %[1]s", end))
			stamped(s.b, end+".up")
			s.sbatch("--output="+end+".next", "--wrap", "exec date +%s%N")
			return stamped(s.b, end+".next").Sub(stamped(s.b, end))
		})
		note("  Slurm, "+string(how), "%s", ms(took))
		return took.Seconds()
	})
}
