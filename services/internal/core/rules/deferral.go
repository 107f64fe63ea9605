package rules

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
)

// missedWindow returns the hold for a deferred job that would start too late, or nil.
func missedWindow(spec *events.JobSpec, now time.Time) *events.Hold {
	if spec.DeferralWindow == 0 || spec.NotBefore.IsZero() {
		return nil
	}
	window := spec.DeferralWindow.Duration()
	if !now.After(spec.NotBefore.Add(window)) {
		return nil
	}
	return &events.Hold{Code: events.HoldMissedWindow, Reason: fmt.Sprintf(
		"it could not start within its deferral_window of %s after %s; edit either before a release", window, spec.NotBefore.UTC().Format(time.RFC3339))}
}
