package policy_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/audit"
)

// audited is a world whose every event the audit checks. It counts evictions.
func audited(t *testing.T, lines ...string) (w *world, evictions *int) {
	w, evictions = newWorld(t, lines...), new(int)
	checker := audit.NewChecker()
	w.Watch = func(e *events.Event) {
		w.must(checker.Check(e))
		if stop, ok := e.Data.(*events.JobVacating); ok && stop.Cause == events.CausePreempted {
			*evictions++
		}
	}
	return w, evictions
}

func wantCores(t *testing.T, w *world, d time.Duration, want map[events.UserName]float64) {
	t.Helper()
	used := w.coreTime(d)
	for user, cores := range want {
		if got := used[user] / d.Seconds(); math.Abs(got-cores) > 0.05*cores {
			t.Errorf("%s had %.2f cores, want %v", user, got, cores)
		}
	}
}

func TestQuotasSettleAtThreeToOne(t *testing.T) {
	for _, c := range []struct {
		cpus                      int
		physics, chem, alice, bob string
	}{
		{16, "quota=12", "quota=4", "", ""},
		{16, "quota=3 surplus", "quota=1 surplus", "", ""},
		{10, "quota=0.75 dynamic", "quota=0.25 dynamic", "", ""},
		{6, "quota=0.75 dynamic surplus", "quota=0.25 dynamic surplus", "", ""},
		{8, "quota=30", "quota=10", "", ""},
		{16, "quota=12", "quota=4", "nodes=6", "cpus=2"},
		{16, "quota=12 surplus", "quota=4 surplus", "", "nodes=6"},
		{16, "quota=12 surplus", "quota=4 surplus", "", "nodes=12"},
		{16, "quota=12 surplus", "quota=4 surplus", "", "nodes=16"},
		{16, "quota=12 surplus", "quota=4 surplus", "nodes=16", ""},
		{16, "quota=12 surplus", "quota=4 surplus", "nodes=10", "nodes=7"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			// The group with the small quota has more users, and better factors.
			w, _ := audited(t, fmt.Sprint("host a cpus=", c.cpus), "group physics "+c.physics, "group chem "+c.chem, "factor chem 1",
				"submit alice group=physics count=100000 runs=21m "+c.alice,
				"submit bob group=chem count=100000 runs=31m "+c.bob, "submit carol group=chem count=100000 runs=17m "+c.bob)
			w.run(24 * time.Hour)
			used := w.coreTime(96 * time.Hour)
			used["bob"] += used["carol"]
			wantRatio(t, used, 3)
		})
	}
}

func TestAnIdleGroupsShareIsLent(t *testing.T) {
	w, _ := audited(t, "host a cpus=24", "group physics quota=0.5 dynamic surplus", "group chem quota=6 surplus", "group bio quota=6",
		"group physics.hep quota=0.25 dynamic surplus", "group physics.lep quota=0.75 dynamic surplus",
		"submit alice group=physics.hep count=100000 runs=7m", "submit bob group=physics.hep count=100000 runs=11m", "factor bob 3000")
	w.run(24 * time.Hour)
	wantCores(t, w, 24*time.Hour, map[events.UserName]float64{"alice": 18, "bob": 6})

	// What lep leaves stays in physics. What bio leaves is shared by quota.
	w.do("submit carol group=chem count=100000 runs=9m")
	w.run(time.Hour)
	wantCores(t, w, 24*time.Hour, map[events.UserName]float64{"alice": 12, "bob": 4, "carol": 8})

	w.do("submit dave group=bio count=100000 runs=5m")
	w.do("submit erin group=physics.lep count=100000 runs=13m")
	w.run(time.Hour)
	wantCores(t, w, 24*time.Hour, map[events.UserName]float64{"carol": 6, "dave": 6, "erin": 9})
}

func TestNoGangStarvesUnderAQuota(t *testing.T) {
	for _, quotas := range [][2]string{{"quota=8", "quota=8"}, {"quota=8", "quota=8 surplus"}, {"quota=4 surplus", "quota=12 surplus"}} {
		for _, owner := range []string{"alice", "carol"} {
			for _, estimate := range []string{"", "estimate=100ms"} {
				w := newWorld(t, "host a cpus=8", "host b cpus=8", "group physics "+quotas[0], "group chem "+quotas[1],
					"submit bob group=chem count=100000 runs=1700ms "+estimate)
				random := rand.New(rand.NewPCG(1, 2))
				var wait time.Duration
				for ; wait < 5*time.Minute && (wait <= 20*time.Second || w.State.Cluster(gangOf(w)).Counts().Running == 0); wait += time.Second / 10 {
					for w.State.Account("group:physics:alice") == nil || w.State.Account("group:physics:alice").Queued < 10 {
						w.do("submit alice group=physics runs=%dms %s", 1500+random.IntN(1000), estimate)
					}
					if wait == 20*time.Second {
						w.do("submit %s group=physics nodes=8", owner)
					}
					w.run(time.Second / 10)
				}
				// One that needs more than its quota may wait 16 horizons, as well as for the drain.
				if wait -= 20 * time.Second; wait > time.Minute {
					t.Errorf("with %q, %s's gang waited %s behind 2 s jobs with %q", quotas, owner, wait, estimate)
				}
			}
		}
	}
}

// gangOf returns the cluster of the one gang that is live.
func gangOf(w *world) events.ClusterID {
	for j := range w.State.Jobs(events.JobID{}) {
		if j.Spec.Get().Universe == events.Parallel {
			return j.ID.Cluster
		}
	}
	return 0
}

func TestFreshGroupNamesBuyNothing(t *testing.T) {
	w := newWorld(t, "host a cpus=8", "factor alice 1", "factor bob 3", "submit alice count=100000 runs=203s")
	for i := range 100 {
		w.do("submit bob group=g%d count=100 runs=197s", i)
	}
	w.run(time.Hour)
	wantRatio(t, w.coreTime(12*time.Hour), 3)
	if n := len(w.State.Accounts()); n != 2 {
		t.Errorf("there are %d accounts", n)
	}
}

func TestSlotWeightMakesGPUsCount(t *testing.T) {
	w := newWorld(t, "config weight={Cpus + 2 * GPUs}", "host a cpus=8 gpus=8",
		"submit alice count=100000 runs=203s", "submit bob count=100000 gpus=1 runs=197s")
	w.run(time.Hour)
	wantRatio(t, w.coreTime(12*time.Hour), 3)
}

func TestGroupsDoNotEvictEachOtherByTurns(t *testing.T) {
	w, evictions := audited(t, "host a cpus=5", "host b cpus=5", "config preempt=true",
		"group physics quota=0.75 dynamic surplus", "group chem quota=0.25 dynamic surplus", "submit bob group=chem count=100 cpus=2")
	w.run(time.Hour)
	w.do("submit alice group=physics count=100 cpus=3")
	w.run(12 * time.Hour)
	if held := w.State.Owner("alice").CPUs; held != 6 || *evictions != 2 {
		t.Errorf("physics holds %d CPUs after %d evictions, want 6 after 2", held, *evictions)
	}
}

func TestForgottenAccountsAreDropped(t *testing.T) {
	w := newWorld(t, "config halflife=1s", "host a cpus=4")
	for i := range 3000 {
		w.do("submit user%d runs=1s", i)
		w.run(time.Second)
	}
	if n := len(w.State.Accounts()); n > 2000 {
		t.Errorf("%d accounts are left", n)
	}
}

func TestOneUsersLocalJobsLeavePlacesForOthers(t *testing.T) {
	w := newWorld(t, "host a cpus=0")
	for i, want := range []int{100, 50, 25} {
		w.do("submit user%d universe=local count=200", i)
		if w.run(0); w.State.Cluster(w.State.LastCluster).Counts().Running != want {
			t.Errorf("user %d has %d places, want %d", i, w.State.Cluster(w.State.LastCluster).Counts().Running, want)
		}
	}
	const want = "user0 has 100 of the 200 places on a, and must leave the 25 that are free to other users"
	if why := w.why("1.100"); !strings.Contains(why, want) {
		t.Error(why)
	}
}
