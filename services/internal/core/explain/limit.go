package explain

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// describeLimit fills in the figures of the limit that was found, and returns what is left of it.
func (a *answer) describeLimit() projection.Millionths {
	name := a.found.Limit
	size, _ := a.state.LimitSize(name)
	a.Limit = &api.WhyLimit{Name: name, Limit: size.Amount(), InUse: a.state.LimitInUse(name).Amount()}
	for _, use := range a.found.Limits {
		if use.Name == name {
			a.Limit.Needed = use.Amount.Amount()
		}
	}
	users := newHolders()
	for _, j := range a.state.LimitHolders(name) {
		users.add(j, float64(j.Attempt.Holds(name)))
	}
	a.Limit.Holders = users.largest()
	for i, holder := range a.Limit.Holders {
		a.Limit.Holders[i].Amount = float64(projection.Millionths(holder.Amount).Amount())
	}
	return max(size-a.state.LimitInUse(name), 0)
}

func (a *answer) limitTooSmall() {
	a.describeLimit()
	l := a.Limit
	a.Never = true
	a.say(api.LimitTooSmall, "can never run: it asks for %s of %s, and the limit is %s", number(l.Needed), l.Name, number(l.Limit))
	if l.Limit > 0 {
		a.suggest("Ask for %s:%s at most, or have an admin raise %s_LIMIT to %s.", l.Name, number(l.Limit), l.Name, number(l.Needed))
	} else {
		a.suggest("Have an admin raise %s_LIMIT to %s.", l.Name, number(l.Needed))
	}
}

func (a *answer) limitInUse() {
	left := a.describeLimit()
	l := a.Limit
	a.say(api.LimitInUse, "is waiting for %s: it needs %s, and other jobs hold %s of the %s",
		l.Name, number(l.Needed), number(l.InUse), number(l.Limit))
	a.nameHolders(l.Holders, string(l.Name))
	if left > 0 && a.found.Fits {
		a.suggest("Asking for %s:%s would need no more than is left.", l.Name, number(left.Amount()))
	}
}
