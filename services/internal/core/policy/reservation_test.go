package policy_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
)

// stream keeps small jobs waiting, each of a length of its own, until the large
// job starts. It returns how long that took, and the reservation events so far.
func (w *world) stream(warmUp time.Duration, large string, small func() string) (wait time.Duration, reservations int) {
	const step, patience = 100 * time.Millisecond, 10 * time.Minute
	w.Watch = func(e *events.Event) {
		if r, ok := e.Data.(*events.ReservationMade); ok && !r.Turn {
			reservations++
		}
	}
	feed := func() {
		for w.State.Counts().Idle < 10 {
			w.do("%s", small())
		}
		w.run(step)
	}
	for range warmUp/step + 1 {
		feed()
	}
	w.do("%s", large)
	for cluster := w.State.Cluster(w.State.LastCluster); cluster.Counts().Running == 0 && wait < patience; wait += step {
		feed()
	}
	return wait, reservations
}

func TestNoLargeJobStarves(t *testing.T) {
	for _, large := range []string{"nodes=16", "nodes=6 cpus=2", "cpus=8", "memory=8192", "requirements={Memory > 8000}", "limits=matlab:12", "nodes=12 limits=matlab:12"} {
		for _, owner := range []string{"alice", "bob"} {
			for _, estimate := range []string{"", "estimate=2s", "estimate=100ms", "estimate=1h"} {
				for _, warmUp := range []time.Duration{0, 20 * time.Second} {
					w := newWorld(t, "host a cpus=8", "host b cpus=8", "limit matlab 12")
					random := rand.New(rand.NewPCG(1, 2))
					wait, reservations := w.stream(warmUp, fmt.Sprintf("submit %s %s", owner, large), func() string {
						return fmt.Sprintf("submit alice runs=%dms %s limits=%s", 1500+random.IntN(1000), estimate, []string{"matlab", "other"}[random.IntN(2)])
					})
					// Four horizons of patience, and the jobs that were let through or run then.
					if wait > 15*time.Second || reservations > 30 {
						t.Errorf("%s's %s behind 2 s jobs with %q, from %s on: waited %s, with %d reservation events",
							owner, large, estimate, warmUp, wait, reservations)
					}
				}
			}
		}
	}
}

func TestALargeJobDoesNotWaitForAllOfItsOwnersEarlierOnes(t *testing.T) {
	for _, large := range []string{"nodes=4", "cpus=4", "memory=4096", "limits=matlab:4"} {
		w := newWorld(t, "host a cpus=4", "limit matlab 4", "submit alice runs=700ms", "submit alice count=1000000 runs=2s limits=matlab")
		w.run(time.Minute)
		w.do("submit alice limits=matlab %s", large)
		if w.run(12 * time.Second); w.State.Cluster(3).Counts().Running != 1 {
			t.Errorf("%s has not started", large)
		}
	}
}

// A job that has waited for long, but not for the gang's slots, has no say in them.
func TestAnotherUsersLongWaitDoesNotDelayAGang(t *testing.T) {
	for _, stuck := range []string{"nodes=99 requirements={Memory > 1}", "limits=matlab", "gpus=1"} {
		w := newWorld(t, "host a cpus=16", `host b gpus=1 DedicatedScheduler=""`, "limit matlab 1", "submit dave gpus=1 limits=matlab", "submit carol "+stuck)
		random := rand.New(rand.NewPCG(1, 2))
		wait, _ := w.stream(time.Minute, "submit alice nodes=16", func() string {
			return fmt.Sprintf("submit alice runs=%dms estimate=100ms", 1500+random.IntN(1000))
		})
		if wait > 15*time.Second {
			t.Errorf("beside a job with %s, the gang waited %s", stuck, wait)
		}
	}
}

func TestOverrunsTurnAReservationStrict(t *testing.T) {
	w := newWorld(t, "host a cpus=16")
	random := rand.New(rand.NewPCG(3, 4))
	wait, _ := w.stream(time.Minute, "submit bob nodes=16", func() string {
		return fmt.Sprintf("submit alice runs=%dms estimate=10ms", 100+random.IntN(8000))
	})
	// Four horizons of about 5 s, four spreads of about 1 s, and the longest job.
	if wait > 32*time.Second {
		t.Errorf("the gang waited %s behind jobs that all overran", wait)
	}
}
