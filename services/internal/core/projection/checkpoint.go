package projection

import "github.com/roost-sched/roost/events"

func (s *State) checkpointed(j *Job, e *events.JobCheckpointed) {
	setbacks := j.reviseSetbacks()
	setbacks.Checkpoints, setbacks.CheckpointedAt = e.Number, s.Time
	j.Past.Saved = []events.Digest{e.Saved}
}

// dropCheckpoint has a job that succeeded, and runs again, begin anew. After a failure or a hold it goes on.
func (j *Job) dropCheckpoint() {
	if past := j.History(); past.Saved != nil && past.Exit != nil && !j.exitedBadly() {
		j.revise().Saved = nil
	}
}
