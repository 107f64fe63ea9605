package events

import (
	"cmp"
	"slices"
)

// HasParents reports whether the job comes after others, which may be the ones to write its inputs.
func (s *JobSpec) HasParents() bool { return len(s.After)+len(s.AfterAny) > 0 }

// Parents lists the jobs and clusters that it comes after, in either way.
func (s *JobSpec) Parents() []Target { return slices.Concat(s.After, s.AfterAny) }

// Compare orders targets by id, and a cluster before its jobs.
func (t Target) Compare(other Target) int {
	if order := t.JobID().Compare(other.JobID()); order != 0 || t.Whole == other.Whole {
		return order
	}
	return cmp.Compare(t.String(), other.String())
}

// Among reports whether the target is in a sorted list.
func (t Target) Among(sorted []Target) bool {
	_, found := slices.BinarySearchFunc(sorted, t, Target.Compare)
	return found
}
