package projection

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
)

// leastUsage is HTCondor's floor under a user's real priority.
const leastUsage = 0.5

// niceFactor is HTCondor's for the jobs of nice users.
const niceFactor = 1e10

// Account is a user, an accounting group, or a user within a group, as fair share charges it.
type Account struct {
	Ledger
	// Group is empty for a user's own account, and User for a whole group's.
	Group, User events.UserName
	// CPUs is what its jobs' claims hold.
	CPUs int
	// Weight is that of its claims on slots, and SetAside that of its gangs' turns.
	Weight, SetAside Millionths
	// Jobs has those with an attempt, in an order that must decide nothing.
	Jobs []*Job
	// Queued adds up the lengths of its queues.
	Queued int

	// charged is Weight with that of its local jobs.
	charged Millionths
}

// InUse returns the weight that the account has or is about to get.
func (a *Account) InUse() Millionths { return a.Weight + a.SetAside }

// Ledger is the part of an account that snapshots store.
type Ledger struct {
	Name events.UserName `json:"name"`
	// OwnFactor is 0 unless one was set for this account.
	OwnFactor float64 `json:"own_factor,omitempty"`
	// Own has the ceilings that were set for this user.
	Own events.Ceilings `json:"own,omitzero"`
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
	return max(kept*a.Usage+(1-kept)*a.charged.Float(), leastUsage)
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
		return a.charged.Float()
	}
	return average - math.Expm1(-max(now.Sub(a.UsageAt).Seconds(), 0)/lifetime)*(a.charged.Float()-average)
}

// Factor returns the account's own priority factor, else its user's, else that
// of its nearest group, else the default.
func (s *State) Factor(a *Account) float64 {
	if a.OwnFactor > 0 {
		return a.OwnFactor
	}
	group := a.Group
	if !s.Config.OwnersPay {
		group = events.UserName(strings.ToLower(string(a.Name)))
	}
	if user := when(group != "", a.User); user != "" && s.ownFactor(user) > 0 {
		return s.ownFactor(user)
	}
	for name := range lineage(group) {
		if factor := cmp.Or(s.ownFactor(GroupAccount(name)), s.Config.GroupFactors[name]); factor > 0 {
			return factor
		}
	}
	return cmp.Or(when(a.Group == events.NiceGroup, niceFactor), s.Config.DefaultPrioFactor)
}

func (s *State) ownFactor(name events.UserName) float64 {
	if a := s.Account(name); a != nil {
		return a.OwnFactor
	}
	return 0
}

// Forgotten reports whether an account says no more than a new one would: it has
// no job or setting, and its usage has decayed to nothing.
func (s *State) Forgotten(a *Account, now time.Time) bool {
	const halflives = 10
	return s.Config.OwnersPay && a.Queued == 0 && len(a.Jobs) == 0 && a.SetAside == 0 && a.OwnFactor == 0 && a.Own == events.Ceilings{} &&
		(a.User != "" || !s.defines(a.Group)) && now.Sub(a.UsageAt) > (halflives*s.Config.PriorityHalflife).Duration()
}

// dropForgotten bounds the accounts, now and then. While they are few it keeps
// them, for the run times that they remember.
func (s *State) dropForgotten() {
	const every, few = 4096, 1024
	if s.Seq%every != 0 || len(s.turns) > 0 {
		return
	}
	maps.DeleteFunc(s.owners, func(_ events.UserName, o *Owner) bool { return len(o.Jobs) == 0 })
	if len(s.accounts) > few {
		s.accounts = slices.DeleteFunc(s.accounts, func(a *Account) bool { return s.Forgotten(a, s.Time) })
	}
}

func (s *State) findAccount(name events.UserName) (int, bool) {
	return slices.BinarySearchFunc(s.accounts, name, func(a *Account, name events.UserName) int {
		return cmp.Compare(a.Name, name)
	})
}

func (s *State) account(name events.UserName) *Account {
	at, found := s.findAccount(name)
	if !found {
		a := &Account{Ledger: Ledger{Name: name, Usage: leastUsage, UsageAt: s.Time}}
		a.Group, a.User = splitAccount(name)
		s.accounts = slices.Insert(s.accounts, at, a)
	}
	return s.accounts[at]
}

// accrue brings an account's usage up to the present.
func (s *State) accrue(a *Account) {
	if !a.UsageAt.Equal(s.Time) {
		a.Work, a.Lately = s.Work(a, s.Time), s.Lately(a, s.Time)
		a.Usage, a.UsageAt = s.Usage(a, s.Time), s.Time
	}
}

// charge counts a claim in, with a sign of 1, or out, with -1.
func (a *Attempt) charge(c *Claim, sign int) {
	a.Account.CPUs += sign * c.Resources.CPUs
	a.Account.charged += Millionths(sign) * c.Weight
	if c.Slot != nil {
		a.Account.Weight += Millionths(sign) * c.Weight
		a.owner.CPUs, a.owner.GPUs = a.owner.CPUs+sign*c.Resources.CPUs, a.owner.GPUs+sign*c.Resources.GPUs
	}
}
