package projection

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
)

// leastUsage is HTCondor's floor under a user's real priority.
const leastUsage = 0.5

// Account is a user or an accounting group, as fair share charges it.
type Account struct {
	Ledger
	// CPUs is what its jobs' claims hold, and SetAside the CPUs of its gangs' turns.
	CPUs, SetAside int
	// Queues is in an order that depends on history: do not let it decide.
	Queues []*Queue
	// Queued adds up their lengths.
	Queued int
}

// Ledger is the part of an account that snapshots store.
type Ledger struct {
	Name events.UserName `json:"name"`
	// OwnFactor is 0 unless one was set for this account.
	OwnFactor float64 `json:"own_factor,omitempty"`
	// Usage is the decayed use of cores as of UsageAt.
	Usage   float64   `json:"usage"`
	UsageAt time.Time `json:"usage_at"`
	// Work is the decayed core-seconds as of UsageAt. Unlike Usage it has no
	// floor, so it tells users apart long before a half-life has passed.
	Work float64 `json:"work,omitempty"`
	// Lately is the use of cores as of UsageAt, averaged over the pool's horizon.
	Lately float64 `json:"lately,omitempty"`
	// Runs has its last run times: at any width, and then for each recent width.
	// Snapshots share it, so it is replaced and never changed.
	Runs []LastRuns `json:"runs,omitempty"`
}

// Accounts returns every account, in order of name.
func (s *State) Accounts() []*Account { return s.accounts }

// Account returns an account, or nil.
func (s *State) Account(name events.UserName) *Account {
	if at, found := s.findAccount(name); found {
		return s.accounts[at]
	}
	return nil
}

// Usage returns the account's decayed use of cores at a time.
func (s *State) Usage(a *Account, now time.Time) float64 {
	kept := math.Exp2(-max(now.Sub(a.UsageAt).Seconds(), 0) / float64(s.Config.PriorityHalflife))
	return max(kept*a.Usage+(1-kept)*float64(a.CPUs), leastUsage)
}

// Work returns the account's decayed core-seconds at a time.
func (s *State) Work(a *Account, now time.Time) float64 {
	lifetime := float64(s.Config.PriorityHalflife) / math.Ln2
	return a.approach(a.Work/lifetime, lifetime, now) * lifetime
}

// Lately returns the cores that the account has held of late, on average.
func (s *State) Lately(a *Account, now time.Time) float64 {
	return a.approach(a.Lately, float64(s.RunTimes.Horizon()), now)
}

// approach moves an average as of UsageAt towards the cores that are held.
func (a *Account) approach(average, lifetime float64, now time.Time) float64 {
	if lifetime <= 0 {
		return float64(a.CPUs)
	}
	return average - math.Expm1(-max(now.Sub(a.UsageAt).Seconds(), 0)/lifetime)*(float64(a.CPUs)-average)
}

// Factor returns the account's own priority factor, else that of its nearest
// group, else the default.
func (s *State) Factor(a *Account) float64 {
	if a.OwnFactor > 0 {
		return a.OwnFactor
	}
	if len(s.Config.GroupFactors) > 0 {
		for group := strings.ToLower(string(a.Name)); group != ""; group = group[:max(strings.LastIndexByte(group, '.'), 0)] {
			if factor, ok := s.Config.GroupFactors[events.UserName(group)]; ok {
				return factor
			}
		}
	}
	return s.Config.DefaultPrioFactor
}

func (s *State) findAccount(name events.UserName) (int, bool) {
	return slices.BinarySearchFunc(s.accounts, name, func(a *Account, name events.UserName) int {
		return cmp.Compare(a.Name, name)
	})
}

func (s *State) account(name events.UserName) *Account {
	at, found := s.findAccount(name)
	if !found {
		s.accounts = slices.Insert(s.accounts, at, &Account{Ledger: Ledger{Name: name, Usage: leastUsage, UsageAt: s.Time}})
	}
	return s.accounts[at]
}

// charge changes the cores that an account holds.
func (s *State) charge(a *Account, cpus int) {
	if !a.UsageAt.Equal(s.Time) {
		a.Work, a.Lately = s.Work(a, s.Time), s.Lately(a, s.Time)
		a.Usage, a.UsageAt = s.Usage(a, s.Time), s.Time
	}
	a.CPUs += cpus
}
