package projection

import (
	"fmt"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// NextNoop returns the first no-op jobs that wait for nothing any more, or nil.
func (s *State) NextNoop() *Job {
	j, _ := s.noops.Min()
	return j
}

// DueAsNoop reports whether the jobs are about to complete without running.
func (j *Job) DueAsNoop() bool { return j.filed().noop }

func (s *State) completeNoop(e *events.JobCompleted) error {
	if j := s.Job(e.Job); j == nil || j.State != events.Idle || j.Attempt != nil {
		return fmt.Errorf("job %s is not idle", e.Job)
	}
	return s.changeJobs(e.Jobs(), func(j *Job) {
		s.complete(j, e.Exit)
		s.note(j, api.LogTerminated, api.JobLogDetail{Exit: j.Past.Exit})
	})
}
