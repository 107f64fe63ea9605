package policy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/explain"
)

const benchHosts = 10_000

// largePool has hosts of 16 CPUs at 10 sites.
func largePool(b *testing.B) *world {
	w := newWorld(b)
	for i := range benchHosts {
		w.do("host h%05d cpus=16 memory=65536 Site=%d", i, i%10)
	}
	return w
}

// millionJobs queues 1,000 shapes from 100 users.
func (w *world) millionJobs() {
	for shape := range 1000 {
		requirements := ""
		if shape%3 > 0 {
			requirements = fmt.Sprintf("requirements={Site %% 5 == %d}", shape/7%5)
		}
		w.do("submit user%d count=1000 cpus=%d memory=%d %s", shape%100, []int{1, 1, 2, 4}[shape/100%4], 500+shape, requirements)
	}
}

func BenchmarkFillPool(b *testing.B) {
	var started int
	for b.Loop() {
		b.StopTimer()
		w := largePool(b)
		w.millionJobs()
		b.StartTimer()
		w.must(w.Schedule())
		started += w.State.Counts().Running
	}
	b.ReportMetric(float64(started)/b.Elapsed().Seconds(), "placements/s")
}

// timeEach reports the median and 99th percentile of a step.
func timeEach(b *testing.B, step func()) {
	var took []time.Duration
	for b.Loop() {
		began := time.Now()
		step()
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "p50-µs")
	b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
}

func (w *world) refill(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	w.must(w.Schedule())
	timeEach(b, func() {
		w.must(w.RunUntil(w.Now().Add(time.Millisecond)))
		hosts := w.State.Hosts()
		if claims := hosts[random.IntN(len(hosts))].Claims; len(claims) > 0 {
			w.must(w.Finish(claims[random.IntN(len(claims))].JobID))
		}
		w.must(w.Schedule())
	})
}

func BenchmarkRefillSlot(b *testing.B) {
	b.Run("1000 shapes", func(b *testing.B) {
		w := largePool(b)
		w.millionJobs()
		w.refill(b)
	})
	b.Run("100000 shapes", func(b *testing.B) {
		w := largePool(b)
		for i := range 100_000 {
			w.do("submit user%d count=10 cpus=%d memory=%d estimate=%ds", i%100, 1+i/100%2, 500+i%997, 600+i)
		}
		w.refill(b)
	})
}

// BenchmarkNewJob submits, starts and ends a job behind others that cannot run.
func BenchmarkNewJob(b *testing.B) {
	unlike := func(line string) func(*world) {
		return func(w *world) {
			for i := range 100_000 {
				w.do(line, 100_000+i)
			}
		}
	}
	for _, c := range []struct {
		name  string
		queue func(*world)
	}{
		{"empty queue", func(*world) {}},
		{"million too large", func(w *world) { w.do("submit bob count=1000000 cpus=64") }},
		{"unlike too large", unlike("submit bob memory=%d")},
		{"unlike unmatched", unlike("submit bob requirements={Site == %d}")},
		{"unlike without licence", unlike("submit bob limits=matlab estimate=%ds")},
		{"unlike for a busy host", unlike("submit bob gpus=1 estimate=%ds")},
		{"unlike requirements for a busy host", unlike("submit bob gpus=1 requirements={Site != %d}")},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := largePool(b)
			w.do("host gpu gpus=1 Site=0")
			w.do("limit matlab 1")
			w.do("submit bob gpus=1 limits=matlab")
			w.run(0)
			c.queue(w)
			w.run(10 * time.Second)
			spec := w.spec(nil)
			timeEach(b, func() {
				cluster, err := w.Submit("alice", events.ClusterSpec{Jobs: []events.JobSpec{spec}}, 0)
				w.must(err)
				w.must(w.Schedule())
				w.must(w.Finish(events.JobID{Cluster: cluster}))
				w.must(w.Schedule())
			})
		})
	}
}

func BenchmarkSubmitToFullPool(b *testing.B) {
	w := largePool(b)
	w.millionJobs()
	w.run(0)
	spec := w.spec(nil)
	timeEach(b, func() {
		_, err := w.Submit("alice", events.ClusterSpec{Jobs: []events.JobSpec{spec}}, 0)
		w.must(err)
		w.must(w.Schedule())
	})
}

// BenchmarkWhyReserved explains a job that has room, among many unlike jobs.
func BenchmarkWhyReserved(b *testing.B) {
	w := largePool(b)
	w.do("submit alice estimate=1m")
	w.run(0)
	w.do("submit bob nodes=%d cpus=16 estimate=1s", benchHosts)
	w.run(time.Second)
	for i := range 100_000 {
		w.do("submit user%d cpus=16 estimate=%dh", i%100, 100+i)
	}
	w.run(0)
	for b.Loop() {
		if why, _ := explain.Why(w.State, events.JobID{Cluster: w.State.LastCluster}, w.Now()); why.Reason != api.Reserved {
			b.Fatal(why.Summary)
		}
	}
}

func BenchmarkWhy(b *testing.B) {
	w := largePool(b)
	w.millionJobs()
	w.run(0)
	for b.Loop() {
		if _, ok := explain.Why(w.State, events.JobID{Cluster: 1000, Proc: 999}, w.Now()); !ok {
			b.Fatal("the last job is gone")
		}
	}
}
