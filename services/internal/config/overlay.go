package config

import (
	"maps"

	"github.com/roost-sched/roost/events"
)

// Overlay is the settings of a file that bear on scheduling, to be laid over a pool's own.
type Overlay struct {
	pool  events.PoolConfig
	views poolViews
	// OfHosts has those of the file's settings that only a host would read.
	OfHosts []string
}

// Overlay returns the configuration as changes to another.
func (c *Config) Overlay() (*Overlay, error) {
	pool, err := c.Pool()
	if err != nil {
		return nil, err
	}
	o := &Overlay{pool: pool}
	for _, as := range []subsystem{negotiator, schedd, startd} {
		v, err := c.read(as, c.options)
		if err != nil {
			return nil, err
		}
		o.views = append(o.views, v)
	}
	for def := range o.views[0].table.All() {
		_, name := splitSubsystem(def.Name)
		_, isResource := resourceOf(name)
		if def.Pos.File != predefined && !containsFold(poolSettings(), name) && (isResource || containsFold(hostSettings(), name) || slotTypeSetting().MatchString(name)) {
			o.OfHosts = append(o.OfHosts, def.Name)
		}
	}
	return o, nil
}

// sets is true of a setting that is given as empty too, which asks for the default.
func (o *Overlay) sets(name string) bool {
	def := o.views.viewFor(name).table.Lookup(name)
	return def != nil && def.Pos.File != predefined
}

func take[T any](o *Overlay, name string, into *T, value T) {
	if o.sets(name) {
		*into = value
	}
}

func over[K comparable, V any](base, top map[K]V) map[K]V {
	all := maps.Clone(base)
	for key, value := range top {
		put(&all, key, value)
	}
	return all
}

// On returns a pool's configuration with the changes made.
func (o *Overlay) On(base events.PoolConfig) events.PoolConfig {
	own := &o.pool
	take(o, "SCHEDULING_POLICY", &base.Policy, own.Policy)
	take(o, "CLAIM_WORKLIFE", &base.ClaimWorklife, own.ClaimWorklife)
	take(o, "UNUSED_CLAIM_TIMEOUT", &base.UnusedClaimTimeout, own.UnusedClaimTimeout)
	take(o, "PRIORITY_HALFLIFE", &base.PriorityHalflife, own.PriorityHalflife)
	take(o, "DEFAULT_PRIO_FACTOR", &base.DefaultPrioFactor, own.DefaultPrioFactor)
	take(o, "MAX_CPUS_PER_OWNER", &base.MaxCPUs, own.MaxCPUs)
	take(o, "MAX_GPUS_PER_OWNER", &base.MaxGPUs, own.MaxGPUs)
	take(o, "SLOT_WEIGHT", &base.SlotWeight, own.SlotWeight)
	take(o, "PREEMPTION_REQUIREMENTS", &base.PreemptionRequirements, own.PreemptionRequirements)
	base.Limits, base.LimitDefaults = over(base.Limits, own.Limits), over(base.LimitDefaults, own.LimitDefaults)
	base.GroupFactors, base.Groups = over(base.GroupFactors, own.GroupFactors), over(base.Groups, nil)
	for name, g := range base.Groups {
		if o.sets(groupSurplusSetting) {
			g.AcceptSurplus = o.views.group(string(name)).AcceptSurplus
			base.Groups[name] = g
		}
	}
	for name, changed := range own.Groups {
		g, known := base.Groups[name]
		if o.sets(groupQuotaPrefix+string(name)) || o.sets(groupDynamicPrefix+string(name)) {
			g.Quota, g.Dynamic = changed.Quota, changed.Dynamic
		}
		if !known || o.sets(groupSurplusPrefix+string(name)) {
			g.AcceptSurplus = changed.AcceptSurplus
		}
		take(o, groupMembersPrefix+string(name), &g.Members, changed.Members)
		put(&base.Groups, name, g)
	}
	return base
}
