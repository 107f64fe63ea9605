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
// just finished, or for their cluster. After a success they wait on for what is owed.
func (s *State) resolveDependents(j *Job) {
	if len(s.dependents) == 0 {
		return
	}
	var failure string
	if !j.Succeeded() {
		failure = j.Outcome()
	}
	for id := j.ID; id.Proc < j.ID.Proc+j.Count; id.Proc++ {
		s.resolveParent(id.Target(), id, failure)
	}
	s.resolveParent(j.ID.Cluster.Target(), j.ID, failure)
}

// resolveWritten is resolveDependents for a job that had finished when its outputs were settled.
func (s *State) resolveWritten(id events.JobID, delivered bool) {
	failure := when(!delivered, "did not get its outputs written")
	s.resolveParent(id.Target(), id, failure)
	s.resolveParent(id.Cluster.Target(), id, failure)
}

func (s *State) resolveParent(parent events.Target, finished events.JobID, failure string) {
	children := s.dependents[parent]
	if len(children) == 0 {
		return
	}
	over := (!parent.Whole || s.clusters[parent.Cluster] == nil) && s.FirstOutputDebt(parent) == nil
	if !over && failure == "" {
		return
	}
	delete(s.dependents, parent)
	for _, id := range children {
		if s.clusters[id] == nil {
			continue
		}
		child := s.clusters[id].progress()
		mayFail := parent.Among(child.MayFail)
		if mayFail && !over {
			s.dependents[parent] = append(s.dependents[parent], id)
			continue
		}
		child.Awaits = Cut(child.Awaits, slices.Index(child.Awaits, parent))
		broke := failure != "" && !mayFail && child.Broken == nil
		if broke {
			child.Broken = DependencyHold(finished.Target(), failure)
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
