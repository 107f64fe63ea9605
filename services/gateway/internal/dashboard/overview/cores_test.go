package overview

import (
	"testing"

	"pgregory.net/rapid"
)

func TestRunsNeverOverlapAndStayOnTheirHost(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		const total = 16
		var host cores
		var runs [][]stretch
		var taken [total]bool
		free := total
		mark := func(run []stretch, value bool) (count int) {
			for _, s := range run {
				for core := s.first; core < s.first+s.count; core++ {
					if core >= total || taken[core] == value {
						t.Fatalf("core %d of %v is off the host, or given twice", core, run)
					}
					taken[core], count = value, count+1
				}
			}
			return count
		}
		for range 50 {
			if cpus := rapid.IntRange(1, 8).Draw(t, "cpus"); cpus <= free {
				runs, free = append(runs, host.take(cpus, total)), free-cpus
				if got := mark(runs[len(runs)-1], true); got != cpus {
					t.Fatalf("took %d cores for %d", got, cpus)
				}
				continue
			}
			at := rapid.IntRange(0, len(runs)-1).Draw(t, "ending")
			for _, s := range runs[at] {
				host.free(s.first)
			}
			free += mark(runs[at], false)
			runs = append(runs[:at], runs[at+1:]...)
		}
	})
}
