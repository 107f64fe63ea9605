package rules

import (
	"fmt"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// warnOfLimits speaks up about the concurrency limits that nothing sizes, which hold no job back.
func (a *admission) warnOfLimits(limits map[events.LimitName]events.Amount) {
	if len(a.warnings) == maxWarnings {
		return
	}
	for _, name := range sortedKeys(limits) {
		if _, sized := a.State.LimitSize(name); sized || a.unsized[name] || len(a.warnings) == maxWarnings {
			continue
		}
		if a.unsized == nil {
			a.unsized = map[events.LimitName]bool{}
		}
		a.unsized[name] = true
		var defined []string
		for _, other := range a.State.LimitNames() {
			if _, sized := a.State.LimitSize(other); sized {
				defined = append(defined, string(other))
			}
		}
		text := fmt.Sprintf("nothing defines the concurrency limit %s, so it holds no job back", name)
		if meant := macro.Suggest(string(name), defined); meant != "" {
			text += "; did you mean " + meant + "?"
		}
		a.warn(text)
	}
}
