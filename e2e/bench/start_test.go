package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// slots is the size of the one host on which each scheduler is measured.
const slots = 16

func sixteenSlots(b *testing.B) *pool.Pool {
	b.Helper()
	return pool.Up(b, "--cpus", fmt.Sprint(slots), "--memory", "16384")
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

// uneven lengthens the wait before each sample of a peer, so that they do not fall in step with its timers.
const uneven = 430 * time.Millisecond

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
	rival := withPeers(b, func(b *testing.B, s setup) float64 {
		p, gap := s.start(b), 3*time.Second
		took := median(5, func() time.Duration {
			await(b, "the peer to be idle", p.idle)
			gap += uneven
			time.Sleep(gap)
			path, began := filepath.Join(pool.Dir(b), "start"), time.Now()
			p.stamp(path)
			return stamped(b, path).Sub(began)
		})
		note("  "+s.String(), "%s", ms(took))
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
	withPeers(b, func(b *testing.B, s setup) float64 {
		samples := 5
		if s == (setup{htcondorName, stock}) && !*slowFlag {
			note("  "+s.String(), "left out without -slow")
			return 0
		} else if s.product == htcondorName {
			samples = 1 // Tuned, it may give up a later gang's claims for ever, each time before it has the last.
		}
		p, runs := s.start(b), 2*time.Second
		took := median(samples, func() time.Duration {
			await(b, "the peer to be idle", p.idle)
			end := filepath.Join(pool.Dir(b), "end")
			runs += uneven
			p.gang(end, runs)
			stamped(b, end+".up")
			p.stamp(end + ".next")
			return stamped(b, end+".next").Sub(stamped(b, end))
		})
		note("  "+s.String(), "%s", ms(took))
		return took.Seconds()
	})
}
