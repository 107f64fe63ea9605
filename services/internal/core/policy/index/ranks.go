package index

import (
	"cmp"
	"slices"

	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// RankedClaim is a claim, and its slot's RANK of its job.
type RankedClaim struct {
	*projection.Claim
	Rank float64
}

// Ranks reports whether slots of a class prefer some jobs to others.
func Ranks(class *projection.Class) bool {
	if class.Rank == nil {
		return false
	}
	_, constant := class.Rank.Constant()
	return !constant
}

// Running returns a claim's job and slot, until the next evaluation. Its work
// counts towards the pass's.
func (m *Matcher) Running(c *projection.Claim) *match.Pair {
	m.pair.Slot, m.pair.Job = projection.SlotAd{Slot: c.Slot, Free: c.Resources}, c.Job.Ad(m.pair.Env.Now, m.state.Expressions)
	return &m.pair
}

// Spent reports whether the pass has no budget left for expressions.
func (m *Matcher) Spent() bool { return m.pair.Env.Steps > passSteps }

// RankedClaims returns the claims with a job on a slot: lowest
// rank first, and then newest first. It reports false if the budget is spent.
func (m *Matcher) RankedClaims(sl *Slot) ([]RankedClaim, bool) {
	if sl.ranked {
		return sl.claims, true
	}
	if m.Spent() {
		return nil, false
	}
	claims := sl.claims[:0]
	for _, c := range sl.Claims {
		switch {
		case c.Job == nil:
		case sl.Class.Rank == nil:
			claims = append(claims, RankedClaim{c, 0})
		default:
			claims = append(claims, RankedClaim{c, match.Number(m.Running(c).OfSlot(sl.Class.Rank))})
		}
	}
	slices.SortFunc(claims, func(a, b RankedClaim) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(b.Run, a.Run)) })
	sl.claims, sl.ranked = claims, true
	return claims, true
}
