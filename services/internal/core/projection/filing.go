package projection

import "github.com/roost-sched/roost/events"

// filing is what few waiting jobs have, apart so that the others need no memory for it.
type filing struct {
	turn     *Turn
	fault    *events.Hold
	promoted int64

	watched, delayed, unscheduled, noop bool
}

func (j *Job) filed() filing {
	if j.filing == nil {
		return filing{}
	}
	return *j.filing
}

// ownFiling returns the job's filing, to be changed.
func (j *Job) ownFiling() *filing {
	if j.filing == nil {
		j.filing = new(filing)
	}
	return j.filing
}

// Turn is set while a gang waits for its allocation, and Count is then 1.
func (j *Job) Turn() *Turn { return j.filed().turn }

// Fault is why idle jobs cannot be queued, or nil. Rules hold them for it.
func (j *Job) Fault() *events.Hold { return j.filed().fault }

// Promoted is when a start last left the jobs at the front of their queue, in Unix nanoseconds, or 0.
func (j *Job) Promoted() int64 { return j.filed().promoted }
