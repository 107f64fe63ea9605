package projection

import (
	"maps"
	"slices"

	"github.com/roost-sched/roost/events"
)

// LimitHolders returns the jobs whose attempts hold some of a limit, in order of id.
func (s *State) LimitHolders(name events.LimitName) []*Job {
	return slices.SortedFunc(maps.Keys(s.holders[name]), compareJobs)
}

// Holds returns how much of a limit the attempt holds.
func (a *Attempt) Holds(name events.LimitName) Millionths {
	for _, use := range a.Limits {
		if use.Name == name {
			return use.Amount
		}
	}
	return 0
}

func (s *State) holdLimits(j *Job) {
	for _, use := range j.Attempt.Limits {
		if s.holders[use.Name] == nil {
			s.holders[use.Name] = map[*Job]struct{}{}
		}
		s.holders[use.Name][j] = struct{}{}
	}
}

func (s *State) returnLimits(j *Job) {
	for _, use := range j.Attempt.Limits {
		if delete(s.holders[use.Name], j); len(s.holders[use.Name]) == 0 {
			delete(s.holders, use.Name)
		}
	}
}
