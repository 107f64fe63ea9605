package projection

import (
	"maps"
	"time"

	"github.com/roost-sched/roost/events"
)

// FormerLease is a job lease from before the configuration shortened it.
type FormerLease struct {
	Length events.Seconds `json:"length_s"`
	// Until is when the last lease of that length has run out.
	Until time.Time `json:"until"`
}

func (s *State) configure(config events.PoolConfig) {
	// Usage so far decays at the old rate.
	for _, a := range s.accounts {
		s.accrue(a)
	}
	maps.DeleteFunc(s.limitsSet, func(name events.LimitName, _ events.Amount) bool {
		size, ok := config.Limits[name]
		old, was := s.Config.Limits[name]
		return size != old || ok != was
	})
	until := s.Time.Add(s.Config.JobLease.Duration())
	if len(s.claims) > 0 && config.JobLease < s.Config.JobLease && until.After(s.FormerLease.Until) {
		s.FormerLease = FormerLease{Length: s.Config.JobLease, Until: until}
	}
	// A turn was weighed under the old settings, and may not fit the new.
	s.withdrawTurns(nil)
	old := s.Config
	s.Config, s.Configured = config, true
	s.regroup(&old)
	s.followMostOwed(&old)
}
