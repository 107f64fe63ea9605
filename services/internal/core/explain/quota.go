package explain

import (
	"fmt"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// weight writes an amount of what usage and quotas count.
func (a *answer) weight(n float64) string {
	if a.state.Config.SlotWeight != "" {
		return "a weight of " + rounded(n)
	}
	return rounded(n) + " CPU" + plural(n)
}

func rounded(n float64) string { return number(float64(int64(n*100+0.5)) / 100) }

func plural(n float64) string {
	if n == 1 {
		return ""
	}
	return "s"
}

// describeQuota fills in the figures of the ceiling or quota that was found, and
// returns its name and a way to write its amounts.
func (a *answer) describeQuota() (name string, amount func(float64) string) {
	q := a.found.Quota
	a.Quota = &api.WhyQuota{User: q.User, Resource: q.Resource, Group: q.Group, Needed: q.Needed, Quota: q.Size, InUse: q.InUse}
	users := newHolders()
	for j, held := range q.Holders(a.state) {
		users.add(j, float64(held))
	}
	a.Quota.Holders = users.largest()
	for i, holder := range a.Quota.Holders {
		a.Quota.Holders[i].Amount = projection.Millionths(holder.Amount).Float()
	}
	if q.Group != "" {
		return fmt.Sprintf("the quota of group %s", q.Group), a.weight
	}
	unit := map[events.ResourceName]string{events.ResourceCPUs: " CPU", events.ResourceGPUs: " GPU"}[q.Resource]
	return fmt.Sprintf("%s's ceiling", q.User), func(n float64) string { return rounded(n) + unit + plural(n) }
}

// quota explains a job that a ceiling or a quota keeps waiting.
func (a *answer) quota() {
	q := a.found.Quota
	name, amount := a.describeQuota()
	if q.Needed > q.Size {
		a.Never = true
		a.say(api.Quota, "can never run: it needs %s, and %s is %s", amount(q.Needed), name, amount(q.Size))
		a.suggestMore(q)
		return
	}
	a.say(api.Quota, "is waiting for %s: it needs %s, and other jobs hold %s of the %s", name, amount(q.Needed), rounded(q.InUse), rounded(q.Size))
	if q.Group != "" {
		a.nameHolders(a.Quota.Holders, "the "+rounded(q.Size))
	}
	a.outlook()
	if a.found.Fits {
		a.detail("The pool has room for it.")
		a.suggestMore(q)
	}
}

func (a *answer) suggestMore(q *policy.Quota) {
	if q.Group != "" {
		a.suggest("Have an admin raise the quota, or set GROUP_ACCEPT_SURPLUS_%s.", q.Group)
	} else {
		a.suggest("Have an admin raise the ceiling with: roost users set %s --max-%s N", q.User, q.Resource)
	}
}

// behindGroup puts quotas first: the next room to come free is for another group.
func (a *answer) behindGroup() {
	q, ahead := a.found.Quota, "users without a group go"
	if a.found.BehindGroup != "" {
		ahead = fmt.Sprintf("group %s goes", a.found.BehindGroup)
	}
	a.Quota = &api.WhyQuota{Group: q.Group, Needed: q.Needed, Quota: q.Size, InUse: q.InUse, Behind: a.found.BehindGroup}
	a.Details = append([]string{a.Summary}, a.Details...)
	if q.Group == "" {
		a.say(api.Quota, "is waiting for its turn: users without a group hold %s, and the groups' quotas leave them %s, so %s first",
			a.weight(q.InUse), rounded(q.Size), ahead)
		return
	}
	a.say(api.Quota, "is waiting for its turn: group %s holds %s, and its quota is %s, so %s first", q.Group, a.weight(q.InUse), rounded(q.Size), ahead)
}

// nameLabel tells an owner who may think that a group pays.
func (a *answer) nameLabel() {
	if label := a.job.Spec.Get().AccountingGroup; label != "" && a.state.Config.OwnersPay && a.job.Queue.Account.Group == "" {
		a.detail("%[1]s is no group that %[2]s may charge, so the job counts as %[2]s's own.", label, a.job.Queue.Owner)
	}
}
