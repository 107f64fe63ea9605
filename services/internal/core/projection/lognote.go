package projection

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Which entries a job's event log gets. As in HTCondor, the hold or removal of a
// job that runs is told once its processes are gone, after its eviction.

func (s *State) noteSubmit(j *Job, spec *events.JobSpec) {
	if spec.Log != "" {
		s.owe(destination(j.Origin, spec), LogNote{JobRange: j.Range(), code: api.LogSubmit, spec: j.Spec})
	}
}

// note adds an entry to the jobs' log, if they have one.
func (s *State) note(j *Job, code api.JobLogCode, detail api.JobLogDetail) {
	if !j.Origin.Logged {
		return
	}
	spec := j.Spec.Get()
	if spec.Log == "" {
		return
	}
	past := j.revise()
	if past.LogEntries == 0 {
		past.LogSecond, past.LogEntries = j.Origin.SubmittedAt.Unix(), 1
	}
	if second := s.Time.Unix(); second != past.LogSecond {
		past.LogSecond, past.LogEntries = second, 0
	}
	s.owe(destination(j.Origin, spec), LogNote{JobRange: j.Range(), code: code, ordinal: past.LogEntries, spec: j.Spec, detail: new(detail)})
	past.LogEntries++
}

func (s *State) noteHold(j *Job) {
	s.note(j, api.LogHeld, api.JobLogDetail{Reason: j.Hold.Reason, HoldCode: j.Hold.Code, HoldSubcode: j.Hold.Subcode})
}

// noteHoldOver tells of a hold that ends before the processes that it stopped.
func (s *State) noteHoldOver(j *Job) {
	if j.Attempt != nil && j.Hold != nil {
		s.noteHold(j)
	}
}

// noteState tells of the state in which jobs without an attempt have come to rest.
func (s *State) noteState(j *Job) {
	switch {
	case j.Attempt != nil:
	case j.State == events.Held:
		s.noteHold(j)
	case j.State == events.Removed:
		s.note(j, api.LogAborted, api.JobLogDetail{Reason: j.Past.RemoveReason})
	}
}

func isGang(c *Claim) bool { return c.Job.Attempt.Spec.Get().Universe == events.Parallel }

func (s *State) noteStart(c *Claim) {
	switch {
	case !c.Job.Origin.Logged:
	case isGang(c):
		s.note(c.Job, api.LogNodeExecute, api.JobLogDetail{Host: string(c.Host.Name), Node: c.Node})
	default:
		s.note(c.Job, api.LogExecute, api.JobLogDetail{Host: string(c.Host.Name), Slot: c.Name()})
	}
}

func (s *State) noteNodeEnd(c *Claim, exit *events.Exit, usage events.Usage) {
	if c.Job.Origin.Logged && exit != nil && isGang(c) {
		s.note(c.Job, api.LogNodeTerminated, api.JobLogDetail{Node: c.Node, Exit: exit, RunUsage: usage, TotalUsage: usage})
	}
}

// noteEnd tells of an attempt that is over, once the job's fate is decided.
func (s *State) noteEnd(j *Job, ended *Attempt) {
	switch {
	case !j.Origin.Logged:
		return
	case j.State == events.Completed:
		s.note(j, api.LogTerminated, api.JobLogDetail{Exit: j.Past.Exit, RunUsage: ended.Usage, TotalUsage: j.Past.Usage, Resources: resourcesOf(j, ended)})
	case !ended.StartedAt.IsZero():
		s.note(j, api.LogEvicted, api.JobLogDetail{Exit: ended.Exit(), RunUsage: ended.Usage, Resources: resourcesOf(j, ended)})
	}
	s.noteState(j)
}

// resourcesOf returns nil for an attempt that had no slot.
func resourcesOf(j *Job, ended *Attempt) *api.JobLogResources {
	given := j.Past.Provisioned
	if ended.StartedAt.IsZero() || given.CPUs == 0 {
		return nil
	}
	part, _ := ended.Part(0)
	asked := part.Requests()
	for name, text := range part.RequestExpressions() {
		// Evaluated now, it would give the next attempt's request.
		if *text != "" {
			asked = asked.With(name, given.Amount(name))
		}
	}
	if cpus := j.Past.GangCPUs; cpus > 0 {
		asked.CPUs, given.CPUs = cpus, cpus
	}
	return &api.JobLogResources{Requested: asked, Allocated: given, Runtime: j.lastSpent().Wall}
}
