package explain

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

func instant(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return fmt.Sprintf(" (%s)", sentence(reason))
}

// beforeWindow explains a job that would still run when a host's maintenance begins.
func (a *answer) beforeWindow() {
	h := a.found.Closing
	left := h.Window.At.Sub(a.now)
	a.Window = &api.WhyWindow{Host: h.Name, Window: *h.Window}
	a.say(api.Maintenance, "would not end before the maintenance window of %s%s, which begins in %s", h.Name, because(h.Window.Reason), span(left))
	if h.Window.Until.IsZero() {
		a.detail("The window begins at %s, and has no set end.", instant(h.Window.At))
	} else {
		a.detail("The window is from %s until %s.", instant(h.Window.At), instant(h.Window.Until))
	}
	if a.job.Queue.Estimate > 0 {
		a.detail("%s is expected to run for %s.", a.Job, span(a.found.Longest))
	} else {
		a.detail("%s has no estimate, so it counts as running for %s.", a.Job, span(a.found.Longest))
	}
	a.suggestEstimate(left)
}

// nameWindow names the window that ends first, of the drained hosts that might take the job.
func (a *answer) nameWindow() {
	var first *projection.Host
	for _, h := range a.state.Hosts() {
		if !h.DrainedUntil.IsZero() && h.Class.Suits(a.job.Queue.Needs) && (first == nil || h.DrainedUntil.Before(first.DrainedUntil)) {
			first = h
		}
	}
	if first == nil {
		return
	}
	a.Window = &api.WhyWindow{Host: first.Name, Window: events.Window{At: first.DrainedAt, Until: first.DrainedUntil, Reason: first.DrainReason}}
	a.detail("%s is in a maintenance window%s until %s, in %s.",
		first.Name, because(first.DrainReason), instant(first.DrainedUntil), span(first.DrainedUntil.Sub(a.now)))
}
