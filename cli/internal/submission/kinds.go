package submission

import (
	"context"
	"fmt"
	"sort"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// Kinds groups a cluster's jobs by what they ask of the pool, so that one `why`
// answers for a whole group. A kind is named by the number of its first job.
type Kinds struct {
	// All lists the kinds in order.
	All  []int
	runs []run
}

// run is consecutive jobs of one kind, from the job numbered first on.
type run struct{ first, kind int }

// KindsOf groups the jobs of a spec.
func KindsOf(spec *api.ClusterSpec) Kinds {
	if spec.Gang {
		return Kinds{All: []int{0}, runs: []run{{}}}
	}
	var kinds Kinds
	known, proc := map[string]int{}, 0
	for i := range spec.Jobs {
		key := demands(&spec.Jobs[i])
		kind, seen := known[key]
		if !seen {
			kind, known[key] = proc, proc
			kinds.All = append(kinds.All, kind)
		}
		if i == 0 || kinds.runs[len(kinds.runs)-1].kind != kind {
			kinds.runs = append(kinds.runs, run{proc, kind})
		}
		proc += max(spec.Jobs[i].Count, 1)
	}
	return kinds
}

// Of returns a job's kind.
func (k Kinds) Of(proc int) int {
	return k.runs[sort.Search(len(k.runs), func(i int) bool { return k.runs[i].first > proc })-1].kind
}

func demands(s *api.JobSpec) string {
	return fmt.Sprintln(s.Universe, s.MachineCount, s.RequestCPUs, s.RequestMemory, s.RequestDisk, s.RequestGPUs, s.Resources,
		s.RequestCPUsExpr, s.RequestMemoryExpr, s.RequestDiskExpr, s.RequestGPUsExpr,
		s.Requirements, s.Attributes, s.ConcurrencyLimits, s.AccountingGroup, s.ShouldTransferFiles, s.Hold, s.Parents())
}

// warnOfHopeless is a courtesy after a submission that has succeeded, so it
// gives up early and reports no error.
func warnOfHopeless(ctx context.Context, client *sdk.Client, cluster events.ClusterID, kinds Kinds, warn func(api.Why)) {
	const mostAsked, mostWarned = 100, 5
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	warned := 0
	for _, proc := range kinds.All[:min(len(kinds.All), mostAsked)] {
		why, err := client.Why(ctx, events.JobID{Cluster: cluster, Proc: proc})
		if err != nil || warned == mostWarned {
			return
		}
		if why.Never {
			warn(why)
			warned++
		}
	}
}
