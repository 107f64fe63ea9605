package projection

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// groupPrefix begins the name of a group's account, "group:physics", and of one
// of its users', "group:physics:alice". No user's name has a colon.
const groupPrefix = "group:"

// GroupAccount returns the name of a group's account.
func GroupAccount(group events.UserName) events.UserName { return groupPrefix + group }

func memberAccount(group, user events.UserName) events.UserName {
	return GroupAccount(group) + ":" + user
}

// splitAccount returns the group and the user of an account's name. It has at least one.
func splitAccount(name events.UserName) (group, user events.UserName) {
	rest, grouped := strings.CutPrefix(string(name), groupPrefix)
	if !grouped {
		return "", name
	}
	g, u, _ := strings.Cut(rest, ":")
	return events.UserName(g), events.UserName(u)
}

// lineage yields a group's name, and then those of its ancestors.
func lineage(group events.UserName) iter.Seq[events.UserName] {
	return func(yield func(events.UserName) bool) {
		for group != "" && yield(group) {
			group = group[:max(strings.LastIndexByte(string(group), '.'), 0)]
		}
	}
}

// Within reports whether a group is another, or one of its subgroups.
func Within(group, other events.UserName) bool {
	rest, ok := strings.CutPrefix(string(group), string(other))
	return ok && (rest == "" || rest[0] == '.')
}

func (s *State) defines(group events.UserName) bool {
	_, listed := s.Config.Groups[group]
	_, factored := s.Config.GroupFactors[group]
	return s.Config.OwnersPay && (listed || factored || group == events.NiceGroup)
}

// chargedAccount returns the account that pays for an owner's job with an
// accounting group. A group with a quota has an account for each of its users,
// who share the quota. Any other group competes as one.
func (s *State) chargedAccount(owner, label events.UserName) events.UserName {
	if label == "" || !s.Config.OwnersPay {
		return cmp.Or(label, owner)
	}
	switch group := s.ChargedGroup(owner, label); {
	case group == "":
		return owner
	case s.QuotaGroup(group) != "":
		return memberAccount(group, owner)
	default:
		return GroupAccount(group)
	}
}

// ChargedGroup returns the nearest group of a label that is defined, or "" if
// there is none or the owner may not charge it.
func (s *State) ChargedGroup(owner, label events.UserName) (group events.UserName) {
	for name := range lineage(events.UserName(strings.ToLower(string(label)))) {
		if group == "" && s.defines(name) {
			group = name
		}
		if members := s.Config.Groups[name].Members; len(members) > 0 {
			return when(slices.Contains(members, owner), group)
		}
	}
	return group
}

// QuotaGroup returns the nearest of a group and its ancestors that has a quota, or "".
func (s *State) QuotaGroup(group events.UserName) events.UserName {
	for name := range lineage(group) {
		if s.Config.Groups[name].Quota != nil {
			return name
		}
	}
	return ""
}

// Quota is a group that has one.
type Quota struct {
	// Parent is its nearest ancestor with a quota, or "".
	Group, Parent events.UserName
	// Share is the quota, and Size the same as a bound: a dynamic quota is
	// rounded, but never to nothing.
	Share, Size   float64
	AcceptSurplus bool
}

// Quotas returns the quotas in a pool of some weight, parents before their subgroups.
func (s *State) Quotas(pool float64) []Quota {
	quotas := make([]Quota, len(s.quotaGroups))
	fractions := map[events.UserName]float64{}
	for i, name := range s.quotaGroups {
		g := s.Config.Groups[name]
		parent := s.QuotaGroup(name[:max(strings.LastIndexByte(string(name), '.'), 0)])
		quotas[i] = Quota{Group: name, Parent: parent, Share: *g.Quota, Size: *g.Quota, AcceptSurplus: g.AcceptSurplus}
		fractions[parent] += when(g.Dynamic, *g.Quota)
	}
	shares := map[events.UserName]float64{"": pool}
	for i := range quotas {
		q := &quotas[i]
		if s.Config.Groups[q.Group].Dynamic {
			q.Share *= shares[q.Parent] / max(fractions[q.Parent], 1)
			q.Size = max(math.Round(q.Share), when(q.Share > 0, 1.0))
		}
		shares[q.Group] = q.Share
	}
	return quotas
}

// HasQuotas reports whether any group has one.
func (s *State) HasQuotas() bool { return len(s.quotaGroups) > 0 }

// indexSharing derives what the configuration implies.
func (s *State) indexSharing() {
	// PREEMPTION_REQUIREMENTS reads waiting jobs as a host's expressions do.
	if s.preemption != nil {
		s.hostReads.add(s.preemption, -1)
	}
	ad := new(classad.Ad)
	if expr := s.Expressions.Parse(s.Config.PreemptionRequirements); expr != nil {
		ad.Set("PreemptionRequirements", expr)
	}
	s.preemption = newClass(ad)
	s.hostReads.add(s.preemption, 1)
	s.quotaGroups = slices.DeleteFunc(slices.Sorted(maps.Keys(s.Config.Groups)), func(name events.UserName) bool {
		return s.Config.Groups[name].Quota == nil
	})
}

// regroup follows a change of the configuration.
func (s *State) regroup(old *events.PoolConfig) {
	s.indexSharing()
	s.Layout++
	for _, group := range slices.Concat(slices.Collect(maps.Keys(s.Config.Groups)), slices.Collect(maps.Keys(s.Config.GroupFactors))) {
		if !s.Config.OwnersPay || s.Account(GroupAccount(group)) != nil {
			continue
		}
		a := s.account(GroupAccount(group))
		if former := s.Account(group); former != nil && !old.OwnersPay {
			// Until now the group's account had its bare name.
			a.Ledger, a.Name = former.Ledger, GroupAccount(group)
			former.Ledger = Ledger{Name: group, Usage: leastUsage, UsageAt: s.Time}
		}
	}
	if old.OwnersPay != s.Config.OwnersPay || len(old.Groups)+len(old.GroupFactors)+len(s.Config.Groups)+len(s.Config.GroupFactors) > 0 {
		s.hostReads.changed = true
	}
	s.followReads()
}

// ShortName returns an account's name as users write it: "physics" for a group,
// and "physics.alice" for one of its users, unless that means another account.
func (s *State) ShortName(a *Account) events.UserName {
	short := a.Group + when(a.Group != "" && a.User != "", events.UserName(".")) + a.User
	if s.AccountNamed(short) != a.Name {
		return a.Name
	}
	return short
}

// AccountNamed undoes [State.ShortName]. A user who has an account comes first.
func (s *State) AccountNamed(name events.UserName) events.UserName {
	if a := s.Account(name); a != nil && !s.Forgotten(a, s.Time) {
		return name
	}
	if group := events.UserName(strings.ToLower(string(name))); s.defines(group) || s.Account(GroupAccount(group)) != nil {
		return GroupAccount(group)
	}
	for group := range lineage(name) {
		if group != name && s.defines(group) && s.QuotaGroup(group) != "" {
			return memberAccount(group, name[len(group)+1:])
		}
	}
	return name
}
