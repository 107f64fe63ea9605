package projection

import (
	"fmt"
	"slices"

	"github.com/roost-sched/roost/events"
)

// DependencyHold is the hold of jobs that come after one that did not succeed.
func DependencyHold(parent events.Target, outcome string) *events.Hold {
	noun := "job"
	if parent.Whole {
		noun = "cluster"
	}
	return &events.Hold{
		Code:   events.HoldDependency,
		Reason: fmt.Sprintf("it comes after %s %s, which %s", noun, parent, outcome),
	}
}

// resolveDependents tells the clusters that wait for these jobs, which have
// just finished, or for their cluster.
func (s *State) resolveDependents(j *Job) {
	if len(s.dependents) == 0 {
		return
	}
	for proc := j.ID.Proc; proc < j.ID.Proc+j.Count; proc++ {
		s.resolveParent(events.Target{Cluster: j.ID.Cluster, Proc: proc}, j)
	}
	if !j.Succeeded() || j.Cluster.records == 0 {
		s.resolveParent(j.ID.Cluster.Target(), j)
	}
}

func (s *State) resolveParent(parent events.Target, finished *Job) {
	children := s.dependents[parent]
	delete(s.dependents, parent)
	for _, id := range children {
		child := s.clusters[id]
		if child == nil {
			continue
		}
		child.Awaits = Cut(child.Awaits, slices.Index(child.Awaits, parent))
		broke := !finished.Succeeded() && child.Broken == nil
		if broke {
			failed := parent
			if parent.Whole {
				failed = finished.ID.Target()
			}
			child.Broken = DependencyHold(failed, finished.Outcome())
		}
		if broke || len(child.Awaits) == 0 {
			s.refile(s.Selected(id.Target()))
		}
	}
}

// Outcome says how finished jobs ended, as in "exited with code 1".
func (r *Record) Outcome() string {
	switch {
	case r.State == events.Removed:
		return "was removed"
	case r.Past.Exit.Signal != 0:
		return fmt.Sprintf("was killed by signal %d", r.Past.Exit.Signal)
	default:
		return fmt.Sprintf("exited with code %d", r.Past.Exit.Code)
	}
}
