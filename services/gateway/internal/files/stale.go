package files

import (
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// uploadMayBeStale reports whether the jobs that a run comes after may have had its
// inputs written since they were uploaded. An agent that has stopped may have done
// that too, so the run waits for it, unless its inputs were sent again for want of one.
func (run *hostRun) uploadMayBeStale() bool {
	if !run.spec.HasParents() || run.spec.FilesystemDomain == "" {
		return false
	}
	hold := run.record.History().LastHold
	resent := hold != nil && (hold.Code == events.HoldInputTransfer || strings.Contains(hold.Reason, manifest.ResendReason))
	return run.fileAgent != "" || run.agentAway && !resent
}
