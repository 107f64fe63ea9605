package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// holders adds up what each user holds of something.
type holders struct {
	byUser map[events.UserName]*api.WhyHolder
	gangs  map[*projection.Job]bool
}

func newHolders() *holders {
	return &holders{byUser: map[events.UserName]*api.WhyHolder{}, gangs: map[*projection.Job]bool{}}
}

func (h *holders) add(j *projection.Job, amount float64) {
	holder := h.byUser[j.Origin.Owner]
	if holder == nil {
		holder = &api.WhyHolder{User: j.Origin.Owner, First: j.ID}
		h.byUser[holder.User] = holder
	}
	holder.Amount += amount
	if len(j.Attempt.Nodes) > 1 {
		if h.gangs[j] {
			return
		}
		h.gangs[j] = true
	}
	if holder.Jobs++; j.ID.Compare(holder.First) < 0 {
		holder.First = j.ID
	}
}

// largest returns those who hold the most.
func (h *holders) largest() (largest []api.WhyHolder) {
	const maxHolders = 10
	all := slices.SortedFunc(maps.Values(h.byUser), func(a, b *api.WhyHolder) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.User, b.User))
	})
	for _, holder := range all[:min(len(all), maxHolders)] {
		largest = append(largest, *holder)
	}
	return largest
}

// nameHolders adds a line for each of the first, as in "alice holds 38 of their 48 CPUs".
func (a *answer) nameHolders(all []api.WhyHolder, whole string) {
	for _, holder := range all[:min(len(all), listed)] {
		jobs := "job " + holder.First.String()
		if holder.Jobs > 1 {
			jobs += " and " + count(holder.Jobs-1, "other")
		}
		a.detail("%s holds %s of %s (%s).", holder.User, number(holder.Amount), whole, jobs)
	}
}
