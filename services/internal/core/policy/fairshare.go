package policy

import (
	"math"
	"time"

	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Share is where an account stands among those that have jobs waiting.
type Share struct {
	// Due is its share, and Held what it has, in cores or by SLOT_WEIGHT.
	Due, Held float64
	// even is the share that it would have if past use did not count.
	even float64
	// debt is its past use of cores times its factor, in units of the lowest factor.
	debt float64
}

// Over reports whether the account has all that is due to it.
func (s Share) Over() bool { return s.Held > 0 && s.Held >= s.Due }

// ample reports whether the account has an even share too.
func (s Share) ample() bool { return s.Over() && s.Held >= s.even }

// yields reports whether the account's job goes after those of all who are below
// their shares. Past use cuts the share only of one that competes for long.
func (s Share) yields(contender bool) bool { return s.ample() || contender && s.Over() }

// shares divides cores among accounts, in proportion to 1 / (usage × factor²).
// Accounts that always have work then settle at shares of 1 / factor.
func shares(s *projection.State, accounts []*projection.Account, cores float64, now time.Time) []Share {
	all := make([]Share, len(accounts))
	lowest := math.Inf(1)
	for _, a := range accounts {
		lowest = min(lowest, s.Factor(a))
	}
	// Nobody counts as having run less than one job, so no weight is infinite.
	leastWork := max(s.RunTimes.Mean, time.Millisecond.Seconds())
	var sum, evenSum float64
	for i, a := range accounts {
		work, factor := s.Work(a, now), s.Factor(a)/lowest
		all[i] = Share{Due: 1 / (max(work, leastWork) * factor * factor), Held: a.InUse().Float(), even: 1 / factor, debt: work * factor}
		sum, evenSum = sum+all[i].Due, evenSum+all[i].even
	}
	for i := range all {
		all[i].Due *= cores / sum
		all[i].even *= cores / evenSum
	}
	return all
}
