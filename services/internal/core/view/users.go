package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Users shows the accounts that are not forgotten, in order of name.
func Users(s *projection.State, now time.Time) (users []api.User) {
	quotas := quotasOf(s)
	for _, a := range s.Accounts() {
		if !s.Forgotten(a, now) {
			users = append(users, user(s, a, quotas, now))
		}
	}
	slices.SortFunc(users, func(a, b api.User) int { return cmp.Compare(a.Name, b.Name) })
	return users
}

// User shows an account at a time.
func User(s *projection.State, a *projection.Account, now time.Time) api.User {
	return user(s, a, quotasOf(s), now)
}

func quotasOf(s *projection.State) []projection.Quota {
	if !s.HasQuotas() {
		return nil
	}
	return s.Quotas(s.OpenWeight().Float())
}

func user(s *projection.State, a *projection.Account, quotas []projection.Quota, now time.Time) api.User {
	u := api.User{
		Name: s.ShortName(a), Group: a.Group, Usage: s.Usage(a, now), Factor: s.Factor(a),
		CPUsInUse: a.CPUs, WeightInUse: a.Weight.Float(), Idle: a.Queued, Sum: a.User == "" && s.QuotaGroup(a.Group) != "",
	}
	if a.User != "" {
		ceilings := s.Ceilings(a.User)
		u.MaxCPUs, u.MaxGPUs = ceilings.MaxCPUs, ceilings.MaxGPUs
	}
	if u.Sum {
		addMembers(s, &u, now)
	}
	if at := slices.IndexFunc(quotas, func(q projection.Quota) bool { return q.Group == a.Group }); at >= 0 && u.Sum {
		u.Quota = &quotas[at].Size
	}
	u.Priority = u.Usage * u.Factor
	return u
}

func addMembers(s *projection.State, group *api.User, now time.Time) {
	var usage float64
	for _, a := range s.Accounts() {
		if a.User != "" && projection.Within(a.Group, group.Group) && !s.Forgotten(a, now) {
			group.CPUsInUse, group.WeightInUse, group.Idle = group.CPUsInUse+a.CPUs, group.WeightInUse+a.Weight.Float(), group.Idle+a.Queued
			usage += s.Usage(a, now)
		}
	}
	group.Usage = max(group.Usage, usage)
}
