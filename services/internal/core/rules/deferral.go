package rules

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// missedWindow returns the hold for a deferred job that would start too late, or nil.
func missedWindow(j *projection.Job, now time.Time) *events.Hold {
	spec := j.Spec.Get()
	due := j.DueAt(spec)
	if spec.DeferralWindow == 0 || due.IsZero() {
		return nil
	}
	window := spec.DeferralWindow.Duration()
	if !now.After(due.Add(window)) {
		return nil
	}
	if spec.HasCron() {
		return &events.Hold{Code: events.HoldMissedWindow, Reason: fmt.Sprintf(
			"it could not start within its cron_window of %s after %s; a release has it wait for its next time", window, due.UTC().Format(time.RFC3339))}
	}
	return &events.Hold{Code: events.HoldMissedWindow, Reason: fmt.Sprintf(
		"it could not start within its deferral_window of %s after %s; edit either before a release", window, spec.NotBefore.UTC().Format(time.RFC3339))}
}
