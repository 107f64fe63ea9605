package policy

import (
	"math"
	"time"

	"github.com/roost-sched/roost/services/internal/core/projection"
)

// user is an account with its lanes.
type user struct {
	*projection.Account
	// lanes is never empty while the dormitory is not.
	lanes     []*lane
	dormitory dormitory
	// place is its index among the waiting users.
	place int

	// The rest lasts for one pass.
	Share
	line heap[*lane]
	// waited counts the lanes that were found to wait.
	waited int
	// standing and then score order users by their next jobs.
	standing standing
	score    float64
	// unfit is a job of its own that was to pass others, and did not fit.
	unfit *entry
}

// Share is where an account stands among those that have jobs waiting.
type Share struct {
	// Due is its share of the pool's cores, and Held what it has.
	Due  float64
	Held int
	// even is the share that it would have if past use did not count.
	even float64
	// debt is its past use of cores times its factor, in units of the lowest factor.
	debt float64
}

// Over reports whether the account has all that is due to it.
func (s Share) Over() bool { return s.Held > 0 && float64(s.Held) >= s.Due }

// ample reports whether the account has an even share too.
func (s Share) ample() bool { return s.Over() && float64(s.Held) >= s.even }

// yields reports whether the account's job goes after those of all who are below
// their shares. Past use cuts the share only of one that competes for long.
func (s Share) yields(contender bool) bool { return s.ample() || contender && s.Over() }

// Shares divides cores among accounts, in proportion to 1 / (usage × factor²).
// Accounts that always have work then settle at shares of 1 / factor.
func Shares(s *projection.State, accounts []*projection.Account, cpus int, now time.Time) []Share {
	shares := make([]Share, len(accounts))
	lowest := math.Inf(1)
	for _, a := range accounts {
		lowest = min(lowest, s.Factor(a))
	}
	// Nobody counts as having run less than one job, so no weight is infinite.
	leastWork := max(s.RunTimes.Mean, time.Millisecond.Seconds())
	var sum, evenSum float64
	for i, a := range accounts {
		work, factor := s.Work(a, now), s.Factor(a)/lowest
		shares[i] = Share{Due: 1 / (max(work, leastWork) * factor * factor), Held: a.CPUs, even: 1 / factor, debt: work * factor}
		sum, evenSum = sum+shares[i].Due, evenSum+shares[i].even
	}
	for i := range shares {
		shares[i].Due *= float64(cpus) / sum
		shares[i].even *= float64(cpus) / evenSum
	}
	return shares
}
