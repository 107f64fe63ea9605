package config

import (
	"github.com/roost-sched/roost/api/classad"
)

// Policy says when an agent suspends, evicts or holds a running job. Each
// expression sees the slot as MY and the job as TARGET, and none is nil.
type Policy struct {
	Suspend, Continue, Preempt, Kill           *classad.Expr
	WantSuspend, WantVacate                    *classad.Expr
	WantHold, WantHoldReason, WantHoldSubcode  *classad.Expr
	MaxJobRetirementTime, MachineMaxVacateTime *classad.Expr
}

// policySetting is an expression that every slot has.
type policySetting struct {
	name, fallback string
	// field is nil for what only the scheduler evaluates.
	field **classad.Expr
	// advertised settings are in the ad. The others are there only if an expression names them.
	advertised bool
}

func (p *Policy) settings() []policySetting {
	return []policySetting{
		{"Start", "true", nil, true},
		{"Rank", "0", nil, true},
		{dedicatedScheduler, `"DedicatedScheduler@roost"`, nil, true},
		{"MaxJobRetirementTime", "0", &p.MaxJobRetirementTime, true},
		{"MachineMaxVacateTime", "600", &p.MachineMaxVacateTime, false},
		{"SUSPEND", "false", &p.Suspend, false},
		{"CONTINUE", "true", &p.Continue, false},
		{"PREEMPT", "false", &p.Preempt, false},
		{"KILL", "false", &p.Kill, false},
		{"WANT_SUSPEND", "false", &p.WantSuspend, false},
		{"WANT_VACATE", "true", &p.WantVacate, false},
		{"WANT_HOLD", "false", &p.WantHold, false},
		{"WANT_HOLD_REASON", "undefined", &p.WantHoldReason, false},
		{"WANT_HOLD_SUBCODE", "undefined", &p.WantHoldSubcode, false},
	}
}

// policy picks the policy out of a slot's expressions.
func (e expressions) policy() Policy {
	var p Policy
	for _, s := range p.settings() {
		if s.field != nil {
			*s.field = e.get(s.name).expr
		}
	}
	return p
}
