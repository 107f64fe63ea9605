package controller

import "github.com/roost-sched/roost/services/internal/core/rules"

// AfterCommand stands in for a fault in the rules, of which none is known.
func (c *Config) AfterCommand(after func(*rules.Tx, *rules.Command)) {
	c.do = func(tx *rules.Tx, command *rules.Command) (rules.Result, error) {
		defer after(tx, command)
		return tx.Do(command)
	}
}
