package projection

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// NextUnscheduled returns the first jobs that wait only to be told when they are due, or nil.
// An event tells them, since the rules of a time zone may change before a replay.
func (s *State) NextUnscheduled() *Job {
	j, _ := s.unscheduled.Min()
	return j
}

// Unscheduled reports whether the jobs are about to be told when they are due.
func (j *Job) Unscheduled() bool { return j.filed().unscheduled }

// awaitSchedule reports whether idle jobs lack their due time, and then files them so.
func (s *State) awaitSchedule(j *Job, spec *events.JobSpec) bool {
	lacks := spec.HasCron() && j.Setbacks().DueAt.IsZero()
	if lacks {
		j.ownFiling().unscheduled = true
		s.unscheduled.ReplaceOrInsert(j)
	}
	return lacks
}

// schedule ends any backoff: the schedule alone paces such jobs.
func (j *Job) schedule(at time.Time) {
	setbacks := j.reviseSetbacks()
	setbacks.DueAt, setbacks.QuickFailures, setbacks.RetryAt = at, 0, time.Time{}
}

func (j *Job) unschedule() {
	if !j.Setbacks().DueAt.IsZero() {
		j.reviseSetbacks().DueAt = time.Time{}
	}
}

// DueAt returns the time that the jobs wait or waited for: by their schedule, or else their deferral. It may be zero.
func (r *Record) DueAt(spec *events.JobSpec) time.Time {
	if due := r.Setbacks().DueAt; !due.IsZero() {
		return due
	}
	return spec.NotBefore
}
