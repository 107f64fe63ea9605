package policy_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
)

// coreTime runs the pool, and returns the core-seconds that each user had.
func (w *world) coreTime(d time.Duration) map[events.UserName]float64 {
	const samples = 2000
	used := map[events.UserName]float64{}
	for range samples {
		w.run(d / samples)
		for _, a := range w.State.Accounts() {
			used[cmp.Or(a.User, a.Name)] += float64(a.CPUs) * d.Seconds() / samples
		}
	}
	return used
}

func wantRatio(t *testing.T, used map[events.UserName]float64, want float64) {
	t.Helper()
	if got := used["alice"] / used["bob"]; !(math.Abs(got/want-1) <= 0.05) {
		t.Errorf("alice and bob had %.2f:1 of the core time, want %v:1", got, want)
	}
}

func TestFactorsSettleAtThreeToOne(t *testing.T) {
	for _, cpus := range []int{2, 4, 5, 6, 7, 10, 16} {
		for _, halflife := range []string{"2s", "1m", "24h"} {
			t.Run(fmt.Sprintf("%d CPUs, half-life %s", cpus, halflife), func(t *testing.T) {
				w := newWorld(t, "config halflife="+halflife, "factor alice 1", "factor bob 3",
					"submit alice count=100000 runs=203ms", "submit bob count=100000 runs=197ms")
				w.do("host a cpus=%d", cpus)
				w.run(2 * time.Second)
				wantRatio(t, w.coreTime(20*time.Second), 3)
			})
		}
	}
}

func TestShareIsOfCoreTimeWhateverTheJobs(t *testing.T) {
	for _, bob := range []string{"runs=7m", "runs=3m estimate=10h", "cpus=4 runs=2m", "nodes=6 runs=5m", "nodes=16 runs=20m"} {
		t.Run(bob, func(t *testing.T) {
			w := newWorld(t, "host a cpus=8", "host b cpus=8", "factor alice 1", "factor bob 3",
				"submit alice count=1000000 runs=4m1s", "submit bob count=100000 "+bob)
			w.run(12 * time.Hour)
			wantRatio(t, w.coreTime(48*time.Hour), 3)
		})
	}
}

// Jobs of unforeseen lengths overrun, and the reservations that this turns strict
// must not buy their owner more than a share.
func TestShareHoldsWhenRunTimesVary(t *testing.T) {
	for _, shapes := range [][2]string{
		{"", ""}, {"", "cpus=8"}, {"", "nodes=16"}, {"nodes=16", ""}, {"nodes=10", "nodes=7"}, {"cpus=5", "nodes=12"},
	} {
		t.Run(fmt.Sprint(shapes), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "host a cpus=8", "host b cpus=8", "factor alice 1", "factor bob 3")
			random := rand.New(rand.NewPCG(5, 6))
			for range 24_000 {
				for i, user := range []string{"alice", "bob"} {
					w.do("submit %s runs=%.0fs %s", user, 1+300*random.ExpFloat64(), shapes[i])
				}
			}
			// Whole-pool jobs come in bursts of hours, which take days to even out.
			w.run(24 * time.Hour)
			wantRatio(t, w.coreTime(120*time.Hour), 3)
		})
	}
}

func TestNobodysShareIsZero(t *testing.T) {
	w := newWorld(t, "host a cpus=8", "submit bob count=1000000 runs=10m")
	w.run(48 * time.Hour)
	w.do("factor alice 1")
	w.do("submit alice count=1000000 runs=10m")
	w.run(time.Hour)
	if used := w.coreTime(6 * time.Hour); used["bob"] == 0 || used["bob"] > used["alice"]/20 {
		t.Errorf("bob, with far more use and a far worse factor, should have a little: %v", used)
	}
}

func TestLaterUserGoesBeforeTwoWhoTakeTurns(t *testing.T) {
	for _, c := range [][2]string{{"cpus=1", ""}, {"cpus=4", "nodes=4"}, {"cpus=4", "nodes=3"}} {
		w := newWorld(t, "host a "+c[0], "submit alice count=100000 runs=1s "+c[1], "submit carol count=100000 runs=1s "+c[1])
		w.run(60500 * time.Millisecond)
		w.do("submit bob %s", c[1])
		if w.run(time.Second / 2); w.State.Cluster(3).Counts().Running != 1 {
			t.Errorf("%q: bob did not get the next slot", c)
		}
	}
}

func TestLaterUserGetsTheNextSlot(t *testing.T) {
	for _, c := range []struct{ pool, alice, bob string }{
		{"cpus=1", "", ""},
		{"static=10", "", ""},
		{"cpus=10", "", "estimate=10h"},
		{"cpus=4", "nodes=4", ""},
		{"cpus=8", "cpus=2", "cpus=2"},
	} {
		for _, delay := range []time.Duration{time.Second / 2, 4500 * time.Millisecond, 300500 * time.Millisecond} {
			w := newWorld(t, "host a "+c.pool, "submit alice count=100000 runs=1s "+c.alice)
			w.run(delay)
			w.do("submit bob %s", c.bob)
			w.run(time.Second / 2)
			if w.State.Cluster(2).Counts().Running != 1 {
				t.Errorf("%+v: bob, who came after %s, did not get the next slot", c, delay)
			}
		}
	}
}
