package audit

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// quotas counts what owners and groups hold, against their ceilings and quotas.
type quotas struct {
	config events.PoolConfig
	weight *classad.Expr
	own    map[events.UserName]events.Ceilings

	owners map[events.UserName]events.Resources
	// groups counts a subgroup's claims under each of its ancestors too.
	groups map[events.UserName]millionths
	// pool is the weight of the hosts that take new work, or negative until it is next needed.
	pool millionths
}

func newQuotas() quotas {
	return quotas{
		own: map[events.UserName]events.Ceilings{}, owners: map[events.UserName]events.Resources{},
		groups: map[events.UserName]millionths{}, pool: -1,
	}
}

func (q *quotas) configure(config *events.PoolConfig) {
	q.config, q.weight, q.pool = *config, nil, -1
	if config.SlotWeight != "" {
		// One that does not parse counts CPUs.
		q.weight, _ = classad.Parse(string(config.SlotWeight))
	}
}

func (q *quotas) setCeilings(e *events.CeilingSet) {
	own := q.own[e.User]
	if e.MaxCPUs != nil {
		own.MaxCPUs = e.MaxCPUs
	}
	if e.MaxGPUs != nil {
		own.MaxGPUs = e.MaxGPUs
	}
	q.own[e.User] = own
}

// parentOf returns the name before the last dot, or "".
func parentOf(group events.UserName) events.UserName {
	return group[:max(strings.LastIndexByte(string(group), '.'), 0)]
}

// charged returns the group that pays for a job, or "" if its owner does.
func (q *quotas) charged(t *terms) (group events.UserName) {
	if t.group == "" || !q.config.OwnersPay {
		return ""
	}
	for name := events.UserName(strings.ToLower(string(t.group))); name != ""; name = parentOf(name) {
		g, defined := q.config.Groups[name]
		if _, factored := q.config.GroupFactors[name]; group == "" && (defined || factored || name == events.NiceGroup) {
			group = name
		}
		if slices.Contains(g.Members, t.owner) {
			break
		}
		if len(g.Members) > 0 {
			return ""
		}
	}
	return group
}

type resourcesAd struct{ events.Resources }

// Lookup implements [classad.Scope].
func (ad resourcesAd) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	return classad.Int(ad.Amount(events.ResourceName(name))), nil, true
}

func (q *quotas) weigh(r events.Resources) millionths {
	if q.weight != nil {
		if n, ok := q.weight.Eval(&classad.Env{My: resourcesAd{r}}).Number(); ok && n >= 0 && n <= 1e6 {
			return exactly(events.Amount(n))
		}
	}
	return exactly(events.Amount(r.CPUs))
}

// takeQuotas counts a claim of an attempt in, and checks what it takes more of.
func (c *Checker) takeQuotas(cl *claim) error {
	q, a := &c.quotas, cl.attempt
	if cl.weight = 0; cl.slot == 0 {
		return nil
	}
	owner, own := a.terms.owner, q.own[a.terms.owner]
	held := q.owners[owner].Plus(cl.resources)
	q.owners[owner] = held
	if most := ceiling(own.MaxCPUs, q.config.MaxCPUs); held.CPUs > most {
		return fmt.Errorf("job %s gives %s %d CPUs, and their ceiling is %d", a.job.id(), owner, held.CPUs, most)
	}
	if most := ceiling(own.MaxGPUs, q.config.MaxGPUs); held.GPUs > most && cl.resources.GPUs > 0 {
		return fmt.Errorf("job %s gives %s %d GPUs, and their ceiling is %d", a.job.id(), owner, held.GPUs, most)
	}
	if a.group != "" {
		cl.weight = q.weigh(cl.resources)
	}
	for name := a.group; name != "" && cl.weight > 0; name = parentOf(name) {
		q.groups[name] += cl.weight
		if g := q.config.Groups[name]; g.Quota != nil && !g.AcceptSurplus && q.groups[name] > c.quotaOf(name) {
			return fmt.Errorf("job %s gives group %s %v, and its quota is %v", a.job.id(), name, q.groups[name].amount(), c.quotaOf(name).amount())
		}
	}
	return nil
}

func ceiling(own, pool *int) int {
	switch {
	case own != nil && *own >= 0:
		return *own
	case pool != nil:
		return *pool
	default:
		return math.MaxInt
	}
}

func (q *quotas) give(cl *claim) {
	owner := cl.attempt.terms.owner
	if q.owners[owner] = q.owners[owner].Minus(cl.resources); q.owners[owner] == (events.Resources{}) {
		delete(q.owners, owner)
	}
	for name := cl.attempt.group; name != ""; name = parentOf(name) {
		q.groups[name] -= cl.weight
	}
}

// quotaOf rounds a dynamic quota, but never to nothing.
func (c *Checker) quotaOf(group events.UserName) millionths {
	quota := c.shareOf(group)
	if c.quotas.config.Groups[group].Dynamic && quota > 0 {
		// The scheduler's sum may differ in its last digit.
		quota = max(math.Round(quota*(1+1e-9)), 1)
	}
	return exactly(events.Amount(quota))
}

// shareOf returns the exact quota of a group that has one, or for "" the pool.
func (c *Checker) shareOf(group events.UserName) float64 {
	q := &c.quotas
	if group == "" {
		return float64(c.openWeight().amount())
	}
	g, above := q.config.Groups[group], q.quotaAbove(group)
	if !g.Dynamic {
		return *g.Quota
	}
	var fractions float64
	for _, name := range slices.Sorted(maps.Keys(q.config.Groups)) {
		if sibling := q.config.Groups[name]; sibling.Quota != nil && sibling.Dynamic && q.quotaAbove(name) == above {
			fractions += *sibling.Quota
		}
	}
	return *g.Quota / max(fractions, 1) * c.shareOf(above)
}

func (q *quotas) quotaAbove(group events.UserName) events.UserName {
	group = parentOf(group)
	for group != "" && q.config.Groups[group].Quota == nil {
		group = parentOf(group)
	}
	return group
}

func (c *Checker) openWeight() millionths {
	q := &c.quotas
	if q.pool >= 0 {
		return q.pool
	}
	q.pool = 0
	for _, h := range c.hosts {
		for i := 0; i < len(h.slots) && !h.absent && !h.drained; i++ {
			q.pool += q.weigh(h.slots[i].Resources)
		}
	}
	return q.pool
}

// changeHost notes whether a host takes new work.
func (c *Checker) changeHost(name events.HostName, change func(*host)) {
	if h := c.hosts[name]; h != nil {
		change(h)
	}
	c.quotas.pool = -1
}
