package projection

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
)

// Millionths is an amount of a limit, or a weight, in which fractions add up exactly.
type Millionths int64

// InMillionths converts an amount.
func InMillionths(amount events.Amount) Millionths {
	return Millionths(math.Round(min(float64(amount), 1e12) * 1e6))
}

// Amount converts back.
func (m Millionths) Amount() events.Amount { return events.Amount(m) / 1e6 }

// Float converts to a plain number.
func (m Millionths) Float() float64 { return float64(m) / 1e6 }

// LimitUse is how much of a limit one job takes.
type LimitUse struct {
	Name   events.LimitName `json:"name"`
	Amount Millionths       `json:"amount"`
}

// LimitUses returns some amounts in order of name.
func LimitUses(amounts map[events.LimitName]events.Amount) []LimitUse { return limitUses(amounts) }

// JoinLimits returns each limit of either list at the greater amount. It changes neither.
func JoinLimits(a, b []LimitUse) []LimitUse {
	if len(a) == 0 {
		return b
	} else if len(b) == 0 {
		return a
	}
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(x, y LimitUse) int { return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(y.Amount, x.Amount)) })
	return slices.CompactFunc(all, func(x, y LimitUse) bool { return x.Name == y.Name })
}

// LimitSize returns a limit's size, or false if it is unlimited.
func (s *State) LimitSize(name events.LimitName) (Millionths, bool) {
	size, ok := s.limitsSet[name]
	if !ok {
		size, ok = s.Config.Limits[name]
	}
	if set, _, isMember := strings.Cut(string(name), "."); !ok && isMember {
		size, ok = s.Config.LimitDefaults[events.LimitName(set)]
	}
	if !ok {
		size, ok = s.Config.LimitDefaults[""]
	}
	return InMillionths(size), ok
}

// LimitInUse returns how much of a limit attempts hold.
func (s *State) LimitInUse(name events.LimitName) Millionths { return s.limitsInUse[name] }

// LimitNames returns, in order, the limits that have a size of their own or are in use.
func (s *State) LimitNames() []events.LimitName {
	names := slices.Collect(maps.Keys(s.limitsSet))
	names = slices.AppendSeq(names, maps.Keys(s.Config.Limits))
	names = slices.AppendSeq(names, maps.Keys(s.limitsInUse))
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *State) useLimits(uses []LimitUse, sign Millionths) {
	for _, use := range uses {
		if s.limitsInUse[use.Name] += sign * use.Amount; s.limitsInUse[use.Name] == 0 {
			delete(s.limitsInUse, use.Name)
		}
	}
}
