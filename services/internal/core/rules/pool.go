package rules

import (
	"cmp"
	"maps"
	"math"
	"reflect"

	"github.com/roost-sched/roost/events"
)

func (tx *Tx) configure(by events.Actor, config *events.PoolConfig) error {
	if !(config.PriorityHalflife > 0 && config.DefaultPrioFactor > 0 && config.JobLease > 0) {
		return invalid("config", "the half-life, the default factor and the job lease must be positive")
	}
	if !tx.State.Configured || !sameConfig(*config, tx.State.Config) {
		tx.emit(by, &events.ConfigChanged{Config: *config})
		// At once, or a workflow would take the refusal of its next node for that node's failure.
		tx.holdBarred()
	}
	return nil
}

// sameConfig takes an empty map for a missing one, as the log does.
func sameConfig(a, b events.PoolConfig) bool {
	same := maps.Equal(a.Limits, b.Limits) && maps.Equal(a.LimitDefaults, b.LimitDefaults) && maps.Equal(a.GroupFactors, b.GroupFactors)
	a.Limits, a.LimitDefaults, a.GroupFactors = b.Limits, b.LimitDefaults, b.GroupFactors
	return same && reflect.DeepEqual(a, b)
}

func (tx *Tx) setLimit(by events.Actor, set events.LimitSet) error {
	set.Name = foldLimit(set.Name)
	if err := cmp.Or(checkLimitName("name", set.Name), within("limit", set.Limit, 0, maxAmount)); err != nil {
		return err
	}
	tx.emit(by, &set)
	return nil
}

// setUser sets a factor, ceilings or both, or else nothing.
func (tx *Tx) setUser(by events.Actor, factor *events.FactorSet, ceilings *events.CeilingSet) error {
	const least, most = 1e-6, 1e15
	var account events.UserName
	if factor != nil {
		if account = tx.State.AccountNamed(factor.User); tx.State.Account(account) == nil {
			if err := CheckUser("name", factor.User); err != nil {
				return err
			}
		}
		if err := within("factor", factor.Factor, least, most); err != nil {
			return err
		}
	}
	if ceilings != nil {
		if err := tx.checkCeilings(ceilings); err != nil {
			return err
		}
		tx.emit(by, ceilings)
	}
	if factor != nil {
		tx.emit(by, &events.FactorSet{User: account, Factor: factor.Factor})
	}
	return nil
}

func (tx *Tx) checkCeilings(set *events.CeilingSet) error {
	if tx.State.AccountNamed(set.User) != set.User {
		return invalid("name", "%s is in an accounting group's name; ceilings are for users, and GROUP_QUOTA_<group> bounds a group", set.User)
	}
	check := func(field string, ceiling *int) error {
		if ceiling == nil {
			return nil
		}
		return within(field, *ceiling, -1, math.MaxInt32)
	}
	return cmp.Or(CheckUser("name", set.User), check("max_cpus", set.MaxCPUs), check("max_gpus", set.MaxGPUs))
}
