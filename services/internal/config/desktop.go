package config

import (
	"strings"
)

// desktopValues suspend a job while the owner works, and evict it if that lasts.
const desktopValues = `
UWCS_START = KeyboardIdle > $(StartIdleTime) && ($(CpuIdle) || State == "Claimed")
UWCS_SUSPEND = $(KeyboardBusy) || $(CpuBusy) && $(ActivationTimer) > 90
UWCS_WANT_SUSPEND = ($(SUSPEND)) && ($(IsVanilla) || $(SmallJob) || $(KeyboardNotBusy))
UWCS_CONTINUE = KeyboardIdle > $(ContinueIdleTime) && $(CpuIdle) && $(ActivityTimer) > 10
UWCS_PREEMPT = ifThenElse(Activity == "Suspended", $(ActivityTimer) > $(MaxSuspendTime), ($(SUSPEND)) && !($(WANT_SUSPEND)))
UWCS_WANT_VACATE = $(IsVanilla) || $(ActivationTimer) > 10 * $(MINUTE)
UWCS_KILL = False
UWCS_MaxJobRetirementTime = 0
`

func warnOfGraphicalSessions(v *view, t template) {
	v.warn(t.pos, t.String()+" sees typing on terminals only: work in a graphical session counts only by its load")
}

func desktop(v *view, t template) error {
	warnOfGraphicalSessions(v, t)
	v.define(desktopValues, t.pos)
	for line := range strings.Lines(strings.TrimSpace(desktopValues)) {
		name, _, _ := strings.Cut(line, " ")
		v.set(strings.TrimPrefix(name, "UWCS_"), "$("+name+")", t.pos)
	}
	return nil
}

// workingHours defines when jobs may start, which ends 30 minutes before the
// owner's day, and when they must go, which begins 10 minutes before it.
func workingHours(v *view, t template) error {
	workday := "true"
	if t.arg(2, "") != "" {
		workday = "ClockDay >= (" + t.arg(2, "") + ") && ClockDay <= (" + t.arg(3, "5") + ")"
	}
	from := func(minutesEarly string) string {
		return "(" + workday + " && ClockMin >= 60 * ($(WorkdayBeginHour)) - " + minutesEarly + " && ClockMin < 60 * ($(WorkdayEndHour)))"
	}
	v.set("WorkdayBeginHour", t.arg(0, "8"), t.pos)
	v.set("WorkdayEndHour", t.arg(1, "17"), t.pos)
	v.set("RunJobsHours", "(!"+from("30")+")", t.pos)
	v.set("NoJobsHours", from("10"), t.pos)
	return nil
}

const evictAtOnce = `
WANT_SUSPEND = False
SUSPEND = False
CONTINUE = True
WANT_VACATE = True
KILL = False
MaxJobRetirementTime = 0
`

func desktopHours(v *view, t template) error {
	v.define(evictAtOnce+"START = $(RunJobsHours)\nPREEMPT = $(NoJobsHours)", t.pos)
	return workingHours(v, t)
}

// desktopIdle yields to the owner at once, but only in working hours if there are any.
func desktopIdle(v *view, t template) error {
	warnOfGraphicalSessions(v, t)
	v.define(evictAtOnce+`
PreemptKeyboardIdleTime = 60
START = $(RunJobsHours:false) || KeyboardIdle > $(StartIdleTime) && $(CpuIdle)
PREEMPT = $(NoJobsHours:true) && (KeyboardIdle < $(PreemptKeyboardIdleTime) || $(CpuBusy))`, t.pos)
	if t.arg(0, "") == "" {
		return nil
	}
	return workingHours(v, t)
}
