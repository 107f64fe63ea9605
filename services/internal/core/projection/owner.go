package projection

import (
	"cmp"
	"slices"

	"github.com/roost-sched/roost/events"
)

// Owner is what one user's jobs hold, whichever accounts pay for them.
type Owner struct {
	// These add up their claims, and their gangs' turns.
	CPUs, GPUs int
	// Jobs has those with an attempt, in an order that must decide nothing.
	Jobs []*Job
}

// Owner returns what a user's jobs hold.
func (s *State) Owner(name events.UserName) Owner {
	if o := s.owners[name]; o != nil {
		return *o
	}
	return Owner{}
}

// Ceilings returns a user's own ceilings, else the pool's.
func (s *State) Ceilings(name events.UserName) events.Ceilings {
	if a := s.Account(name); a != nil {
		return events.Ceilings{MaxCPUs: cmp.Or(a.Own.MaxCPUs, s.Config.MaxCPUs), MaxGPUs: cmp.Or(a.Own.MaxGPUs, s.Config.MaxGPUs)}
	}
	return s.Config.Ceilings
}

// HasCeilings reports whether any user has one. It looks at every account.
func (s *State) HasCeilings() bool {
	var none events.Ceilings
	return s.Config.Ceilings != none || slices.ContainsFunc(s.accounts, func(a *Account) bool { return a.Own != none })
}

func (s *State) setCeilings(e *events.CeilingSet) {
	set := func(own **int, to *int) {
		if to != nil {
			*own = when(*to >= 0, to)
		}
	}
	a := s.account(e.User)
	set(&a.Own.MaxCPUs, e.MaxCPUs)
	set(&a.Own.MaxGPUs, e.MaxGPUs)
	s.Layout++
	s.withdrawTurns(nil)
}

func (s *State) owner(name events.UserName) *Owner {
	o := s.owners[name]
	if o == nil {
		o = new(Owner)
		s.owners[name] = o
	}
	return o
}

// enrol lists a job that has an attempt with its owner and its account.
func (s *State) enrol(j *Job) {
	a := j.Attempt
	a.owner = s.owner(j.Origin.Owner)
	a.ownerPlace, a.owner.Jobs = len(a.owner.Jobs), append(a.owner.Jobs, j)
	a.accountPlace, a.Account.Jobs = len(a.Account.Jobs), append(a.Account.Jobs, j)
}

func (s *State) unenrol(j *Job) {
	a := j.Attempt
	swapOut(&a.owner.Jobs, a.ownerPlace).Attempt.ownerPlace = a.ownerPlace
	swapOut(&a.Account.Jobs, a.accountPlace).Attempt.accountPlace = a.accountPlace
}

// swapOut gives a job's place to the last, and returns that.
func swapOut(jobs *[]*Job, place int) *Job {
	all, last := *jobs, len(*jobs)-1
	moved := all[last]
	all[place] = moved
	all[last], *jobs = nil, all[:last]
	return moved
}
