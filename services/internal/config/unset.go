package config

import (
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/adnames"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

// poolExpression matches the settings of the servers that are expressions.
var poolExpression = lazy.Regexp(`(?i)^(SYSTEM_(PERIODIC|ON_EXIT)_|SUBMIT_REQUIREMENT_|JOB_DEFAULT_|PREEMPTION_|APPEND_)`)

// warnOfUnset finds the expressions that read what HTCondor sets and Roost does not.
func (r *reviewer) warnOfUnset(v *view) {
	for def := range v.table.All() {
		_, name := splitSubsystem(def.Name)
		bare := withoutSlot(name)
		isList := strings.HasSuffix(strings.ToUpper(name), "_NAMES")
		isExpression := containsFold(r.policies, bare) || r.attributes[strings.ToLower(bare)] || poolExpression().MatchString(name) && !isList
		if !isExpression || def.Pos.File == predefined {
			continue
		}
		// Any fault is for whoever reads the setting.
		text, _ := v.table.Value(def)
		expr, err := classad.ParseOld(text)
		if err != nil {
			continue
		}
		if warning := adnames.Warning(expr, adnames.Policy, func(name classad.Name) bool { return r.attributes[string(name)] }); warning != "" {
			v.warn(def.Pos, macro.Excerpt(def.Name)+" "+warning)
		}
	}
}
