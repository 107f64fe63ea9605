package config

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

const (
	jobLeaseSetting     = "JOB_DEFAULT_LEASE_DURATION"
	limitSuffix         = "_limit"
	limitDefaultSetting = "concurrency_limit_default"
	groupFactorPrefix   = "group_prio_factor_"
)

func poolSettings() []string {
	return append(slices.Concat(sharingSettings(), mailSettings()),
		"CLAIM_WORKLIFE", "UNUSED_CLAIM_TIMEOUT", "PRIORITY_HALFLIFE", "DEFAULT_PRIO_FACTOR",
		jobLeaseSetting, "SCHEDULING_POLICY", "FILESYSTEM_DOMAIN", "CONCURRENCY_LIMIT_DEFAULT", "FILE_KEEP_UNUSED", "FILE_KEEP_RESULTS",
		"FILE_QUOTA_MB", "FILE_OWED_JOBS",
	)
}

// poolViews are those of the daemons whose work the server does.
type poolViews []*view

// viewFor returns the view in which name has a prefix, or else the first that sets it.
func (p poolViews) viewFor(name string) *view {
	for _, v := range p {
		if v.table.Lookup(v.table.Subsystem+"."+name) != nil {
			return v
		}
	}
	for _, v := range p {
		if _, def := v.own(name); def != nil {
			return v
		}
	}
	return p[0]
}

func (p poolViews) number(name string, fallback float64, allowed bounds) float64 {
	return p.viewFor(name).number(name, fallback, allowed)
}

// Pool returns the settings that the scheduler's decisions depend on.
func (c *Config) Pool() (events.PoolConfig, error) {
	var views poolViews
	for _, as := range []subsystem{negotiator, schedd, startd} {
		v, err := c.read(as, c.options)
		if err != nil {
			return events.PoolConfig{}, err
		}
		views = append(views, v)
	}
	pool := events.DefaultPoolConfig()
	seconds := func(name string, value *events.Seconds, allowed bounds) {
		*value = events.Seconds(views.number(name, float64(*value), allowed))
	}
	// Claims are the startd's in HTCondor, so this setting alone may have its prefix.
	seconds("CLAIM_WORKLIFE", &pool.ClaimWorklife, bounds{-math.MaxFloat64, math.MaxFloat64, "a number of seconds, or -1 for no end"})
	err := views[2].err
	views = views[:2]
	seconds("UNUSED_CLAIM_TIMEOUT", &pool.UnusedClaimTimeout, atLeastZero())
	seconds("PRIORITY_HALFLIFE", &pool.PriorityHalflife, aboveZero())
	seconds(jobLeaseSetting, &pool.JobLease, aboveZero())
	keep := bounds{0.1, 1e9, "a number of seconds from 0.1 to 1e9"}
	seconds("FILE_KEEP_UNUSED", &pool.FileKeepUnused, keep)
	seconds("FILE_KEEP_RESULTS", &pool.FileKeepResults, keep)
	pool.FileQuota = events.Megabytes(views.number("FILE_QUOTA_MB", 0, bounds{1, 1e12, "a number of MiB from 1 to 1e12"}))
	pool.FileOwedJobs = int(views.number("FILE_OWED_JOBS", 0, bounds{1, 1e9, "a number of jobs from 1 to 1e9"}))
	pool.DefaultPrioFactor = views.number("DEFAULT_PRIO_FACTOR", pool.DefaultPrioFactor, aboveZero())
	pool.FilesystemDomain, _ = views.viewFor("FILESYSTEM_DOMAIN").own("FILESYSTEM_DOMAIN")
	pool.Policy = views.viewFor("SCHEDULING_POLICY").schedulingPolicy(pool.Policy)
	pool.Admission, pool.Periodic = views[1].admission(), views[1].periodicRules()
	pool.Mail = views[1].mail()
	views.readSharing(&pool.Sharing)
	for _, v := range views {
		v.refuse(unhonouredInPools())
		for def := range v.table.All() {
			if as, name := splitSubsystem(def.Name); as == "" || string(as) == v.table.Subsystem {
				c.readNamed(strings.ToLower(name), views, &pool)
			}
		}
	}
	if err = errors.Join(firstError(views), err); err != nil {
		return events.PoolConfig{}, err
	}
	return pool, nil
}

func firstError(views poolViews) error {
	if i := slices.IndexFunc(views, func(v *view) bool { return v.err != nil }); i >= 0 {
		return views[i].err
	}
	return nil
}

func (v *view) schedulingPolicy(fallback events.Policy) events.Policy {
	text, def := v.text("SCHEDULING_POLICY")
	switch policy := events.Policy(strings.ToLower(text)); policy {
	case events.PolicyDefault, events.PolicyFCFS, events.PolicyEASY:
		return policy
	default:
		if def != nil {
			v.failf(def, "%q is not a policy; use default, fcfs or easy", macro.Excerpt(text))
		}
		return fallback
	}
}

// namedKind is a kind of setting whose name holds that of a limit or a group.
type namedKind int

const (
	notNamed namedKind = iota
	limitSize
	limitDefault
	groupFactor
	// groupSetting is read with the rest of its group.
	groupSetting
)

// classify returns what a lower-case name sets, and for which limit, set or group.
func classify(name string) (namedKind, string) {
	if rest, ok := strings.CutPrefix(name, limitDefaultSetting); ok && (rest == "" || rest[0] == '_') {
		return limitDefault, strings.TrimPrefix(rest, "_")
	}
	if group, ok := strings.CutPrefix(name, groupFactorPrefix); ok && group != "" {
		return groupFactor, group
	}
	if group := groupOf(name); group != "" {
		return groupSetting, string(group)
	}
	if limit, ok := strings.CutSuffix(name, limitSuffix); ok && limit != "" && !isUnrelatedLimit(limit) {
		return limitSize, limit
	}
	return notNamed, ""
}

// isUnrelatedLimit recognises HTCondor's settings that end in _LIMIT and size no concurrency limit.
func isUnrelatedLimit(name string) bool {
	return slices.Contains([]string{
		"detected_cpus", "omp_thread", "gahp_rate", "arc_gahp_command", "cgroup_low_memory",
	}, name)
}

func (c *Config) readNamed(name string, views poolViews, pool *events.PoolConfig) {
	kind, key := classify(name)
	if kind == notNamed {
		return
	}
	v := views.viewFor(name)
	text, def := v.text(name)
	if def == nil {
		return
	}
	switch kind {
	case limitSize:
		// A policy's own macro, such as MEMORY_LIMIT = (Memory * 2), is no limit.
		if _, isNumber := constantNumber(text); isNumber || !c.referenced[name] {
			put(&pool.Limits, events.LimitName(key), events.Amount(v.number(name, 0, atLeastZero())))
		}
	case limitDefault:
		put(&pool.LimitDefaults, events.LimitName(key), events.Amount(v.number(name, 0, atLeastZero())))
	case groupFactor:
		put(&pool.GroupFactors, events.UserName(key), v.number(name, 0, aboveZero()))
	case notNamed, groupSetting:
	}
}

// put leaves a map nil until it has an entry, as it is after a round trip through the log.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
