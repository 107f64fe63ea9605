package projection

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Attempt is one try at running a job, from its match on.
type Attempt struct {
	// Spec is the job's spec when it was matched.
	Spec    *Spec      `json:"-"`
	Account *Account   `json:"-"`
	Limits  []LimitUse `json:"limits,omitempty"`
	Nodes   []Node     `json:"nodes"`
	// Charged names Account, which stays the same though the groups change.
	Charged events.UserName `json:"account"`
	// Live counts the nodes that have a claim.
	Live int `json:"-"`
	// MatchedAt is when it began, and Predicted the longest that it was then expected
	// to run from past jobs, or 0 if there were none.
	MatchedAt time.Time      `json:"matched_at"`
	Predicted events.Seconds `json:"predicted_s,omitempty"`
	// StartedAt is zero until the claims are activated.
	StartedAt time.Time `json:"started_at,omitzero"`
	// Deadline is when its allowed duration ends, or zero.
	Deadline time.Time `json:"deadline,omitzero"`
	// Stop is set once its processes have been asked to stop.
	Stop  *Stop        `json:"stop,omitempty"`
	Usage events.Usage `json:"usage,omitzero"`
	// Pause is set while a user wants it suspended.
	Pause *Pause `json:"pause,omitempty"`

	// At least this many of the first nodes have accepted, and have exited. That
	// spares a large gang a look at all of its nodes for the news of each.
	accepted, exited int
	// partEnds has, for each part but the last, how many nodes come up to its end.
	partEnds []int

	owner *Owner
	// These are its job's places among those of its owner and its account.
	ownerPlace, accountPlace int
}

// Node is one node of an attempt.
type Node struct {
	Place
	// Memory is what its claim was given.
	Memory events.Megabytes `json:"memory_mb,omitempty"`
	// Run is set if its outputs were unsent when it ended.
	Run events.Seq `json:"run,omitempty"`
	// Claim is nil once the node is over.
	Claim *Claim `json:"-"`
	// Exit is set once its own process has ended by itself.
	Exit *events.Exit `json:"exit,omitempty"`
}

// Stop is the first reason for which an attempt was asked to stop. Only the
// loss of a node replaces one, and only a gang's own end.
type Stop struct {
	Cause  events.Cause `json:"cause"`
	Reason string       `json:"reason,omitempty"`
	For    events.JobID `json:"for,omitzero"`
}

// Accepted reports whether every node's host has, in an attempt that has not started.
func (a *Attempt) Accepted() bool {
	return !slices.ContainsFunc(a.Nodes[a.accepted:], func(n Node) bool { return n.Claim.Phase != Claimed })
}

// Exited reports whether every node's own process has ended by itself.
func (a *Attempt) Exited() bool {
	return !slices.ContainsFunc(a.Nodes[a.exited:], func(n Node) bool { return n.Exit == nil })
}

func (a *Attempt) countAccepted() {
	for a.accepted < len(a.Nodes) && a.Nodes[a.accepted].Claim != nil && a.Nodes[a.accepted].Claim.Phase == Claimed {
		a.accepted++
	}
}

func (a *Attempt) exit(node int, exit *events.Exit) {
	a.Nodes[node].Exit = exit
	for a.exited < len(a.Nodes) && a.Nodes[a.exited].Exit != nil {
		a.exited++
	}
}

// Part returns the spec of one of the attempt's nodes, and that part's number.
func (a *Attempt) Part(node int) (*events.JobSpec, int) {
	number, _ := slices.BinarySearch(a.partEnds, node+1)
	return a.Spec.Parts()[number], number
}

func (s *Spec) partOf(node int) (*events.JobSpec, int) {
	parts := s.Parts()
	for i, part := range parts {
		if node -= part.MachineCount; node < 0 {
			return part, i
		}
	}
	return parts[0], 0
}

// Estimate returns the user's estimate, else the allowed duration, else 0.
func (a *Attempt) Estimate() events.Seconds {
	return cmp.Or(a.Spec.Get().EstimatedRuntime, a.Spec.Get().AllowedExecuteDuration)
}

// Exit returns the attempt's result, or nil if it has none: a gang that was
// stopped before it was done has none, whatever node 0 did meanwhile.
func (a *Attempt) Exit() *events.Exit {
	if len(a.Nodes) > 1 && a.Stop != nil && a.Stop.Cause != events.CauseDone {
		return nil
	}
	return a.Nodes[0].Exit
}

// NextDeadline returns the running job whose allowed duration ends first, or nil.
func (s *State) NextDeadline() *Job {
	j, _ := s.deadlines.Min()
	return j
}

func byDeadline(a, b *Job) bool {
	return cmp.Or(a.Attempt.Deadline.Compare(b.Attempt.Deadline), a.ID.Compare(b.ID)) < 0
}

// attemptFor returns the job of a match, and begins its attempt at node 0.
func (s *State) attemptFor(e *events.SlotMatched) (*Job, error) {
	if e.Node != 0 {
		j := s.Job(e.Job)
		if j == nil || j.Attempt == nil || e.Node != j.Attempt.Live || e.Node >= len(j.Attempt.Nodes) {
			return nil, fmt.Errorf("node %d of job %s is out of order", e.Node, e.Job)
		}
		return j, nil
	}
	var q *Queue
	if queued := s.Job(e.Job); queued != nil {
		q = queued.Queue
	}
	j, err := s.carve(e.Job, 1)
	if err != nil {
		return nil, err
	}
	s.promote(q)
	if j.State != events.Idle || j.Attempt != nil || e.Nodes < 1 {
		return nil, fmt.Errorf("job %s is not idle", e.Job)
	}
	s.unreserve(j.Range())
	j.Spec = j.Spec.unpacked()
	j.Attempt = &Attempt{Spec: j.Spec, Limits: limitUses(e.Limits), Nodes: make([]Node, e.Nodes)}
	j.Attempt.Charged = s.chargedAccount(j.Origin.Owner, j.Spec.Get().AccountingGroup)
	s.beginAttempt(j)
	j.Attempt.MatchedAt, j.Attempt.Predicted = s.Time, s.Predict(j.Attempt.Account, j.Spec.width()).Most
	s.file(j)
	return j, nil
}

func (s *State) beginAttempt(j *Job) {
	a := j.Attempt
	parts, nodes := a.Spec.Parts(), 0
	a.partEnds = nil
	for _, part := range parts[:len(parts)-1] {
		nodes += part.MachineCount
		a.partEnds = append(a.partEnds, nodes)
	}
	a.Account = s.account(a.Charged)
	s.enrol(j)
	s.useLimits(a.Limits, 1)
	s.holdLimits(j)
}

func (s *State) start(j *Job) {
	a, past := j.Attempt, j.provision()
	a.StartedAt = s.Time
	s.supersedeOutputs(j)
	past.Starts++
	past.StartedAt, past.Exit, past.Nodes = s.Time, nil, a.places()
	if past.FirstStartedAt.IsZero() {
		past.FirstStartedAt = s.Time
	}
	if allowed := a.Spec.Get().AllowedExecuteDuration; allowed > 0 {
		a.Deadline = s.Time.Add(allowed.Duration())
		s.deadlines.ReplaceOrInsert(j)
	}
	if kept := s.machineAttrs(j); kept != nil || j.Setbacks().MachineAttrs != nil {
		j.reviseSetbacks().MachineAttrs = kept
	}
	s.setState(j, events.Running)
}

func (a *Attempt) places() []Place {
	places := make([]Place, len(a.Nodes))
	for i := range a.Nodes {
		places[i] = a.Nodes[i].Place
	}
	return places
}

// saved returns what the nodes kept for the next attempt, or nil unless all of them did.
func (a *Attempt) saved() (saved []events.Digest) {
	for i := range a.Nodes {
		if a.Nodes[i].Artifacts.Saved == "" {
			return nil
		}
		saved = append(saved, a.Nodes[i].Artifacts.Saved)
	}
	return saved
}

func (s *State) suspend(c *Claim, suspended bool) {
	c.Suspended = suspended
	j := c.Job
	if j.State != events.Running && j.State != events.Suspended {
		return
	}
	state, code := events.Running, api.LogUnsuspended
	if slices.ContainsFunc(j.Attempt.Nodes, func(n Node) bool { return n.Claim != nil && n.Claim.Suspended }) {
		state, code = events.Suspended, api.LogSuspended
	}
	if state != j.State {
		s.setState(j, state)
		s.note(j, code, api.JobLogDetail{})
	}
}

func (s *State) stop(j *Job, stop Stop) {
	a := j.Attempt
	switch {
	case a == nil:
		return
	case a.Stop == nil:
	case stop.Cause == events.CauseKilled:
		stop.Reason, stop.For = a.Stop.Reason, a.Stop.For
	case a.Stop.Cause != events.CauseDone || stop.Cause == events.CauseUser:
		return
	}
	a.Stop = &stop
	s.dropDeadline(j)
	for _, node := range a.Nodes {
		if node.Claim != nil {
			s.changed(node.Claim)
		}
	}
}

func (s *State) dropDeadline(j *Job) {
	if !j.Attempt.Deadline.IsZero() {
		s.deadlines.Delete(j)
		j.Attempt.Deadline = time.Time{}
	}
}

// lastNodeGone adds up an attempt whose processes are all gone. Unless the job
// is held or removed, the next event about it tells its fate.
func (s *State) lastNodeGone(j *Job) {
	a := j.Attempt
	s.dropDeadline(j)
	// It may yet wait for its outputs, for which it needs no limit.
	s.useLimits(a.Limits, -1)
	s.returnLimits(j)
	a.Limits = nil
	if !a.StartedAt.IsZero() {
		past := j.revise()
		past.WallTime += events.Seconds(s.Time.Sub(a.StartedAt).Seconds())
		past.Usage, past.Nodes, past.Exit = past.Usage.Plus(a.Usage), a.places(), a.Exit()
		if past.Exit != nil {
			past.Exits++
			past.Saved = when(a.Spec.Get().CheckpointExitCode != 0, past.Saved)
			s.noteRunTime(a)
		} else if saved := a.saved(); saved != nil {
			past.Saved = saved
		}
		if a.Unsent() == nil {
			s.oweOutputs(j)
		}
	}
	if j.State == events.Held || j.State == events.Removed {
		s.unfile(j)
		s.settle(j)
	}
}

func (s *State) endAttempt(j *Job) {
	s.forgoUnsent(j)
	s.unenrol(j)
	j.Attempt = nil
}

func (s *State) changeAttempt(id events.JobID, change func(*Job)) error {
	j := s.Job(id)
	if j == nil || j.Attempt == nil {
		return fmt.Errorf("job %s has no attempt", id)
	}
	change(j)
	return nil
}

func (s *State) closeAttempt(id events.JobID, decide func(*Job)) error {
	j := s.Job(id)
	if j == nil || j.Attempt == nil || j.Attempt.Live > 0 {
		return fmt.Errorf("job %s has no attempt that has ended", id)
	}
	s.unfile(j)
	ended := j.Attempt
	s.endAttempt(j)
	decide(j)
	s.noteEnd(j, ended)
	s.settle(j)
	return nil
}

func (s *State) requeue(j *Job, e *events.JobRequeued) {
	s.countRequeue(j, e)
	if e.Cause == events.CauseRetry {
		j.dropCheckpoint()
		j.unschedule()
	}
	if e.RequestMemory > 0 {
		j.Spec = j.Spec.edited(&events.JobEdit{RequestMemory: &e.RequestMemory})
	}
	s.setState(j, events.Idle)
}

func (s *State) jobCompleted(e *events.JobCompleted) error {
	if e.Noop {
		return s.completeNoop(e)
	}
	return s.closeAttempt(e.Job, func(j *Job) { s.complete(j, e.Exit) })
}

func (s *State) complete(j *Job, exit events.Exit) {
	if past := j.History(); past.Exit == nil || *past.Exit != exit {
		j.revise().Exit = &exit
	}
	s.setState(j, events.Completed)
}
