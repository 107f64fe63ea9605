package projection

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Job is Count like jobs in one state, which keeps a cluster of a million
// compact. An event about some of them splits it.
type Job struct {
	Record
	Cluster *Cluster
	// Queue is set while the jobs wait for nothing but resources and limits.
	Queue *Queue
	// Attempt is set from the match until the job's fate is decided, and Count
	// is then 1. A held or removed job has one until its processes are gone,
	// and one that has exited until its outputs are written.
	Attempt *Attempt
	// filing is nil for most.
	filing *filing
}

// byID orders by the last id, which stays as it is when jobs leave the front.
func byID(a, b *Job) bool { return a.Last().Compare(b.Last()) < 0 }

// Job returns the live jobs that id is one of, or nil.
func (s *State) Job(id events.JobID) *Job {
	c := s.clusters[id.Cluster]
	if c == nil {
		return nil
	}
	if j := c.latest; j != nil && id.Proc >= j.ID.Proc && id.Proc-j.ID.Proc < j.Count {
		return j
	}
	for j := range s.Jobs(id) {
		if j.ID.Compare(id) <= 0 {
			return j
		}
		break
	}
	return nil
}

// Jobs yields live jobs in order of id, from those that include from.
func (s *State) Jobs(from events.JobID) iter.Seq[*Job] {
	return func(yield func(*Job) bool) { s.jobs.AscendGreaterOrEqual(pivot(from), yield) }
}

// JobsDown yields live jobs in descending order, from those that include from.
func (s *State) JobsDown(from events.JobID) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		if j := s.Job(from); j != nil {
			from = j.Last()
		}
		s.jobs.DescendLessOrEqual(pivot(from), yield)
	}
}

// Watched yields the jobs that have periodic expressions, as Jobs does.
func (s *State) Watched(from events.JobID) iter.Seq[*Job] {
	return func(yield func(*Job) bool) { s.watched.AscendGreaterOrEqual(pivot(from), yield) }
}

// Faulty returns the first run of jobs that have the same Fault. It may be empty.
func (s *State) Faulty() (jobs events.JobRange, fault events.Hold) {
	s.faulty.Ascend(func(j *Job) bool {
		if jobs.Count == 0 {
			jobs.Job, fault = j.ID, *j.Fault()
		}
		follows := j.ID == events.JobID{Cluster: jobs.Job.Cluster, Proc: jobs.Job.Proc + jobs.Count} && *j.Fault() == fault
		if follows {
			jobs.Count += j.Count
		}
		return follows
	})
	return jobs, fault
}

func pivot(id events.JobID) *Job { return &Job{Record: Record{ID: id, Count: 1}} }

// changeJobs splits the jobs of r from their neighbours, changes them, and
// files them where their new state belongs.
func (s *State) changeJobs(r events.JobRange, change func(*Job)) error {
	s.unreserve(r)
	for id, left := r.Job, r.Count; left > 0; {
		j, err := s.carve(id, left)
		if err != nil {
			return err
		}
		id.Proc += j.Count
		left -= j.Count
		change(j)
		s.settle(j)
	}
	return nil
}

// carve returns an unfiled Job that starts at id and has at most limit jobs.
func (s *State) carve(id events.JobID, limit int) (*Job, error) {
	j := s.Job(id)
	if j == nil {
		return nil, fmt.Errorf("job %s is not in the queue", id)
	}
	if before := id.Proc - j.ID.Proc; before > 0 {
		s.file(s.splitOff(j, before))
	}
	if j.Count > limit {
		return s.splitOff(j, limit), nil
	}
	s.unfile(j)
	return j, nil
}

// splitOff splits the first n jobs off j, and returns them unfiled.
func (s *State) splitOff(j *Job, n int) *Job {
	head := &Job{Record: j.Record, Cluster: j.Cluster}
	head.Count = n
	j.ID.Proc += n
	j.Count -= n
	if j.Queue != nil {
		s.countQueued(j.Queue, -n)
	}
	s.jobs.ReplaceOrInsert(head)
	j.Cluster.add(head)
	return head
}

// settle files an unfiled job, or lets it go if it is finished.
func (s *State) settle(j *Job) {
	if a := j.Attempt; a != nil && a.Live == 0 && (j.State == events.Held || j.State == events.Removed) {
		s.endAttempt(j)
		s.noteEnd(j, a)
	}
	if !j.State.Finished() || j.Attempt != nil {
		if s.file(j); j.State == events.Held {
			s.noteMail(j)
		}
		return
	}
	s.jobs.Delete(j)
	if s.Effects != nil {
		s.Effects.Finished = append(s.Effects.Finished, j.Record)
	}
	s.leaveCluster(j)
}

// file enters the job in the indexes that its state calls for.
func (s *State) file(j *Job) {
	if !j.State.Finished() {
		s.fileAs(j, j.Spec.unpacked())
	}
}

// fileAs is file for a caller that has the job's spec at hand.
func (s *State) fileAs(j *Job, spec *Spec) {
	first, terms := spec.Get(), j.Cluster.Terms()
	periodic := isPeriodic(first)
	if periodic {
		j.Spec = spec
	}
	if j.Count > 1 && s.readsProc(j, spec) {
		for j.Count > 1 {
			s.fileAs(s.splitOff(j, 1), spec)
		}
	}
	if admitted := terms.Admitted - j.ID.Proc; admitted > 0 && admitted < j.Count {
		s.fileAs(s.splitOff(j, admitted), spec)
	}
	if periodic {
		j.ownFiling().watched = true
		s.watched.ReplaceOrInsert(j)
	}
	if j.State != events.Idle || j.Attempt != nil || j.Turn() != nil {
		return
	}
	var fault *events.Hold
	switch {
	case terms.Broken != nil && !j.History().Excused:
		fault = terms.Broken
	case len(terms.Awaits) > 0 || j.Throttled() || s.waitsForFiles(j) || s.awaitSchedule(j, first) || s.delay(j, first):
	case first.Noop:
		j.ownFiling().noop = true
		s.noops.ReplaceOrInsert(j)
	default:
		fault = s.enqueue(j, spec)
	}
	if fault != nil {
		j.ownFiling().fault = fault
		s.faulty.ReplaceOrInsert(j)
	}
}

func (s *State) unfile(j *Job) {
	if j.Queue != nil {
		s.dequeue(j)
	}
	f := j.filing
	if f == nil {
		return
	}
	if f.turn != nil {
		s.endTurn(f.turn)
	}
	if f.delayed {
		s.undelay(j)
	}
	if f.unscheduled {
		s.unscheduled.Delete(j)
	}
	if f.noop {
		s.noops.Delete(j)
	}
	if f.watched {
		s.watched.Delete(j)
	}
	if f.fault != nil {
		s.faulty.Delete(j)
	}
	*f = filing{promoted: f.promoted}
}

// refile files idle jobs again, after a change to what their place depends on.
func (s *State) refile(jobs iter.Seq[*Job]) {
	var idle []*Job
	for j := range jobs {
		if j.State == events.Idle && j.Attempt == nil {
			idle = append(idle, j)
		}
	}
	for _, j := range idle {
		s.unfile(j)
	}
	for _, j := range idle {
		s.file(j)
	}
}

func (s *State) setState(j *Job, state events.JobState) {
	if j.State == state {
		return
	}
	if j.State == events.Suspended {
		j.revise().SuspendedTime += events.Seconds(s.Time.Sub(j.Since).Seconds())
	}
	if state == events.Suspended {
		setbacks := j.reviseSetbacks()
		setbacks.Suspensions, setbacks.SuspendedAt = setbacks.Suspensions+1, s.Time
	}
	s.count(j, -j.Count)
	j.State, j.Since = state, s.Time
	s.count(j, j.Count)
}

// jobHeld marks an admin's hold even where the event does not, as in older logs:
// only an admin can hold another's job.
func (s *State) jobHeld(by events.Actor, e *events.JobHeld) error {
	hold := &e.Hold
	if c := s.Cluster(e.Job.Cluster); c != nil && hold.Code == events.HoldByUser && by != events.Actor(c.Owner) && by != events.ActorController {
		hold = new(e.Hold)
		hold.ByAdmin = true
	}
	return s.changeJobs(e.JobRange, func(j *Job) { s.hold(j, hold) })
}

func (s *State) hold(j *Job, hold *events.Hold) {
	s.countHold(j, hold.Code)
	j.Hold = hold
	s.setState(j, events.Held)
	s.stop(j, Stop{Cause: events.CauseUser, Reason: hold.Reason})
	s.noteState(j)
}

func (s *State) jobReleased(e *events.JobReleased) error {
	var old, fresh *Spec
	return s.changeJobs(e.JobRange, func(j *Job) {
		if e.Inputs != nil {
			if j.Spec != old {
				old, fresh = j.Spec, j.Spec.withInputs(*e.Inputs)
			}
			j.Spec = fresh
		}
		j.countRelease(e.Reason)
		s.release(j, e.Reason)
	})
}

func (s *State) release(j *Job, reason string) {
	s.noteHoldOver(j)
	s.note(j, api.LogReleased, api.JobLogDetail{Reason: reason})
	past := j.revise()
	past.Excused = past.Excused || j.Hold != nil && j.Hold.Code == events.HoldDependency
	past.LastHold, j.Hold = j.Hold, nil
	j.unschedule()
	s.setState(j, events.Idle)
}

func (s *State) remove(j *Job, reason string) {
	s.noteHoldOver(j)
	past := j.revise()
	past.RemoveReason, past.LastHold, j.Hold = reason, cmp.Or(j.Hold, past.LastHold), nil
	s.setState(j, events.Removed)
	s.stop(j, Stop{Cause: events.CauseUser, Reason: reason})
	s.noteState(j)
}

func (s *State) jobEdited(e *events.JobEdited) error {
	var old, edited *Spec
	return s.changeJobs(e.JobRange, func(j *Job) {
		if j.Spec != old {
			old, edited = j.Spec, j.Spec.edited(e.Whole())
		}
		j.Spec = edited
		if e.Edit.ChangesCron() && j.Attempt == nil {
			j.unschedule()
		}
		if j.Attempt != nil && e.Edit.AllowedExecuteDuration != nil {
			s.retime(j, *e.Edit.AllowedExecuteDuration)
		}
	})
}

// retime gives an attempt that is under way another time limit.
func (s *State) retime(j *Job, allowed events.Seconds) {
	a := j.Attempt
	a.Spec = a.Spec.edited(&events.JobEdit{AllowedExecuteDuration: &allowed})
	s.dropDeadline(j)
	if allowed > 0 && !a.StartedAt.IsZero() && a.Stop == nil && a.Live > 0 {
		a.Deadline = a.StartedAt.Add(allowed.Duration())
		s.deadlines.ReplaceOrInsert(j)
	}
	// What is planned for its slots rests on when it will end.
	for _, node := range a.Nodes {
		if node.Claim != nil && node.Claim.Slot != nil {
			s.touchSlot(node.Claim.Slot)
		}
	}
}
