package explain

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// delayed explains a job that waits for a time.
func (a *answer) delayed() {
	setbacks := a.job.Setbacks()
	a.ExpectedStart = a.state.DelayedUntil(a.job).UTC()
	if a.ExpectedStart.Equal(setbacks.DueAt) {
		a.say(api.Deferred, "waits for its next time by its cron schedule: %s, which is in %s", a.ExpectedStart.Format(time.RFC3339), a.until(a.ExpectedStart))
		return
	}
	if a.ExpectedStart.Equal(a.job.Spec.Get().NotBefore) {
		a.say(api.Deferred, "is deferred until %s, which is in %s", a.ExpectedStart.Format(time.RFC3339), a.until(a.ExpectedStart))
		a.suggest("To let it start now: roost edit %s deferral_time=0", a.Job)
		return
	}
	a.say(api.Backoff, "is backing off for another %s: it has failed at once %d times in a row", a.until(a.ExpectedStart), setbacks.QuickFailures)
	a.detail("The last time: %s.", sentence(setbacks.Failure))
	a.suggest("Mend the cause. To try again at once: roost hold %[1]s && roost release %[1]s", a.Job)
}

func (a *answer) until(t time.Time) time.Duration {
	return max(t.Sub(a.now).Round(time.Second), time.Second)
}

// passedOver tells of the hosts that a queued job does not get, though they may have room.
func (a *answer) passedOver() {
	avoided := a.state.AvoidedBy(a.Job.Cluster)
	if len(avoided) > 0 && a.Reason == api.NoMatchingHost {
		a.Never, a.Suggestion = false, ""
		a.say(api.Backoff, "is backing off: no host matches but those, if any, on which its cluster's jobs fail at once")
	}
	for _, host := range avoided[:min(len(avoided), listed)] {
		a.detail("Its cluster keeps off %s for another %s: %s.", host.Host, a.until(host.Until), host.Reason)
	}
	unhealthy := 0
	for _, h := range a.state.Hosts() {
		if h.Unhealthy != "" && !h.Absent && unhealthy < listed {
			unhealthy++
			a.detail("%s is unhealthy: %s.", h.Name, sentence(h.Unhealthy))
		}
	}
}

func (a *answer) anyUnhealthy() bool {
	return slices.ContainsFunc(a.state.Hosts(), func(h *projection.Host) bool { return h.Unhealthy != "" && !h.Absent })
}

// closed names the states in which hosts take no job.
func (a *answer) closed() string {
	if a.anyUnhealthy() {
		return "unhealthy, drained or absent"
	}
	return "drained or absent"
}
