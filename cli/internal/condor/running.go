package condor

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// withProcesses has both states, since a job shows a suspension, or its end, only once its host has acted.
func withProcesses() []events.JobState { return []events.JobState{events.Running, events.Suspended} }

func declareVacateJob(c *call, flags *flagSet) action {
	vacate := &change{call: c, verb: "vacate", done: "vacated", conflict: "not running to be vacated", apply: (*sdk.Client).Vacate, states: withProcesses()}
	flags.when("f|ast", "kill at once, with no time to save work", func() {
		vacate.verb, vacate.done, vacate.conflict, vacate.apply = "fast-vacate", "fast-vacated", "not running to be fast-vacated", (*sdk.Client).VacateNow
	})
	return vacate.declare(flags)
}

func declareSuspend(c *call, flags *flagSet) action {
	return (&change{
		call: c, verb: "suspend", done: "suspended", conflict: "not running to be suspended", apply: (*sdk.Client).Suspend, states: withProcesses(),
	}).declare(flags)
}

func declareContinue(c *call, flags *flagSet) action {
	return (&change{
		call: c, verb: "continue", done: "continued", conflict: "not running to be continued", apply: (*sdk.Client).Continue, states: withProcesses(),
	}).declare(flags)
}
