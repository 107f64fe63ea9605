package sim

import (
	"math"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

func TestReplayRules(t *testing.T) {
	trace := []Job{
		{Submit: -1, Run: 7, Width: 1},
		{Submit: 0, Run: 500, Estimate: 100, Width: 3},
		{Submit: 10, Run: 20, Width: 4},
		{Submit: 10, Run: 5, Estimate: 5, Width: 1},
		{Submit: 11, Run: 0, Width: 1},
		{Submit: 12, Run: 9, Width: 5},
	}
	// The first job ends at its estimate, and the second waits for that. The third
	// passes the second under easy, and under fcfs waits for it to end.
	for policy, want := range map[events.Policy]Figures{
		events.PolicyEASY: {Jobs: 3, Skipped: 3, MeanWait: 30, MaxWait: 90, MeanBoundedSlowdown: 2.5, Utilization: 385.0 / 480},
		events.PolicyFCFS: {Jobs: 3, Skipped: 3, MeanWait: 200.0 / 3, MaxWait: 110, MeanBoundedSlowdown: 6, Utilization: 385.0 / 500},
	} {
		for _, hostCPUs := range []int{0, 1, 3} {
			if got, err := Replay(t.Context(), trace, Setup{CPUs: 4, HostCPUs: hostCPUs, Policy: policy}); err != nil || got != want {
				t.Errorf("%s on hosts of %d: got %+v, %v; want %+v", policy, hostCPUs, got, err, want)
			}
		}
	}
}

// TestKTH replays the log of the IBM SP2 at KTH, which Lars Malinowsky provided
// and Dror Feitelson converted for the Parallel Workloads Archive.
func TestKTH(t *testing.T) {
	trace, err := ReadFile(need.Shared(t, "traces/kth-sp2.swf.gz"))
	if err != nil {
		t.Fatal(err)
	}
	near := func(got, reference float64) bool { return math.Abs(got/reference-1) <= 0.02 }
	within := func(got, target float64) bool { return got <= target }
	for _, c := range []struct {
		name                        string
		setup                       Setup
		good                        func(got, want float64) bool
		slowdown, meanWait, maxWait float64
	}{
		{"fcfs", Setup{Policy: events.PolicyFCFS}, near, 6818.3, 353_950, 946_685},
		{"easy", Setup{Policy: events.PolicyEASY}, near, 92.7, 6837, 262_194},
		{"default", Setup{Policy: events.PolicyDefault}, within, 46, 6000, 400_000},
		{"no estimates", Setup{Policy: events.PolicyDefault, NoEstimates: true}, within, 70, 7500, 650_000},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.setup.CPUs = 100
			got, err := Replay(t.Context(), trace, c.setup)
			if err != nil || got.Jobs != 28_467 || got.Skipped != 9 || !c.good(got.MeanBoundedSlowdown, c.slowdown) ||
				!c.good(float64(got.MeanWait), c.meanWait) || !c.good(float64(got.MaxWait), c.maxWait) {
				t.Errorf("got %+v, %v; want a slowdown of %v, and waits of %v and %v", got, err, c.slowdown, c.meanWait, c.maxWait)
			}
		})
	}
}

func BenchmarkKTH(b *testing.B) {
	trace, err := ReadFile(need.Shared(b, "traces/kth-sp2.swf.gz"))
	for err == nil && b.Loop() {
		_, err = Replay(b.Context(), trace, Setup{CPUs: 100, Policy: events.PolicyDefault})
	}
	if err != nil {
		b.Fatal(err)
	}
}
