package rules

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// released is the release of held jobs, which are to run their files as those are
// now: the given upload, or else the originals where an agent can read them.
// Stale says that neither serves, so the jobs keep the copies that they have.
func (tx *Tx) released(jobs events.JobRange, reason string, given events.Digest) (e *events.JobReleased, stale bool) {
	e = &events.JobReleased{JobRange: jobs, Reason: reason}
	if given != "" {
		e.Inputs = &given
		return e, false
	}
	readable := map[events.LogDestination]bool{}
	for j := range tx.State.Jobs(jobs.Job) {
		if j.ID.Cluster != jobs.Job.Cluster || j.ID.Proc >= jobs.Job.Proc+jobs.Count {
			break
		}
		if !slices.ContainsFunc(j.Spec.Parts(), func(part *events.JobSpec) bool { return part.Inputs != "" }) {
			continue
		}
		if to := j.LogDestination(); !readable[to] {
			// Files that were uploaded without a domain may exist nowhere else.
			agent := tx.State.FileAgent(projection.SubmitSide{LogDestination: to})
			if readable[to] = to.FilesystemDomain != "" && agent != nil && !agent.Absent; !readable[to] {
				e.Reason = clip(withNote(reason, "its inputs could not be read again"))
				return e, true
			}
		}
	}
	if len(readable) > 0 {
		e.Inputs = new(events.Digest)
	}
	return e, false
}

func withNote(reason, note string) string {
	if reason == "" {
		return note
	}
	return reason + "; " + note
}
