package events

import "strings"

// JobState is where a job is in its life.
type JobState string

// The job states. A job is idle until its claims are activated.
const (
	Idle      JobState = "idle"
	Running   JobState = "running"
	Suspended JobState = "suspended"
	Held      JobState = "held"
	Completed JobState = "completed"
	Removed   JobState = "removed"
)

// Finished reports whether a job in this state has left the queue.
func (s JobState) Finished() bool { return s == Completed || s == Removed }

// JobSubmitted queues a cluster.
type JobSubmitted struct {
	JobRange
	Cluster ClusterID `json:"cluster"`
	Owner   UserName  `json:"owner"`
	// Spec has no environments: they are in Secret.
	Spec ClusterSpec `json:"spec"`
	// Awaits lists those of the spec's After and AfterAny that had not yet finished.
	Awaits []Target `json:"awaits,omitempty"`
	// MayFail lists those of Awaits that need not succeed, in the order of [Target.Compare].
	MayFail []Target `json:"may_fail,omitempty"`
	// Broken is set if one of them had already finished without success.
	Broken *Hold `json:"broken,omitempty"`
	// ByToken is set for jobs with API access whose owner sent them with a token.
	// They have that access only for as long as the owner has any token.
	ByToken bool `json:"by_token,omitempty"`
	// IdempotencyKey is a digest of the submitter and the key that they sent,
	// and Fingerprint one of the spec that came with it.
	IdempotencyKey Digest `json:"idempotency_key,omitempty"`
	Fingerprint    Digest `json:"fingerprint,omitempty"`
	// SecretDigest stands in the hash chain for Secret, which is stored beside
	// the event and is in no export and no event stream.
	SecretDigest Digest  `json:"secret_digest,omitempty"`
	Secret       *Secret `json:"-"`
}

// Type implements [Data].
func (*JobSubmitted) Type() Type { return TypeJobSubmitted }

func (e *JobSubmitted) sentence() string { return "submitted for " + string(e.Owner) + e.nodeClause() }

// HoldCode says why a job is held. The numbers are HTCondor's HoldReasonCode.
type HoldCode int

// The hold codes.
const (
	HoldByUser         HoldCode = 1
	HoldJobPolicy      HoldCode = 3
	HoldBadExpression  HoldCode = 5
	HoldCannotStart    HoldCode = 6
	HoldCannotWrite    HoldCode = 7
	HoldCannotRead     HoldCode = 8
	HoldOutputTransfer HoldCode = 12
	HoldInputTransfer  HoldCode = 13
	HoldInitialDir     HoldCode = 14
	HoldSubmitted      HoldCode = 15
	HoldMissedWindow   HoldCode = 20
	HoldHostPolicy     HoldCode = 21
	HoldJobLog         HoldCode = 22
	HoldOverInputSize  HoldCode = 32
	HoldOverOutputSize HoldCode = 33
	HoldPoolPolicy     HoldCode = 26
	HoldOverMemory     HoldCode = 34
	HoldBadImage       HoldCode = 35
	HoldOverDuration   HoldCode = 47
	// HoldDependency is Roost's own: a job named in After did not succeed.
	HoldDependency HoldCode = 900
	// HoldNoAccess is Roost's own too: the owner of a job with API access has lost theirs.
	HoldNoAccess HoldCode = 901
)

// Hold is why a job is held.
type Hold struct {
	Reason  string   `json:"reason"`
	Code    HoldCode `json:"code"`
	Subcode int      `json:"subcode,omitempty"`
	// ByAdmin says that an admin held another's job, and that only an admin may release it.
	ByAdmin bool `json:"by_admin,omitempty"`
}

// JobHeld keeps jobs from running until they are released. A running job is stopped.
type JobHeld struct {
	JobRange
	Hold
	// Usage has the live figures on which a policy decided, if it read any.
	Usage *Usage `json:"usage,omitempty"`
}

// Type implements [Data].
func (*JobHeld) Type() Type { return TypeJobHeld }

func (e *JobHeld) sentence() string { return because("held", e.Reason) }

// JobReleased makes held jobs idle.
type JobReleased struct {
	JobRange
	Reason string `json:"reason,omitempty"`
	// Inputs, if set, takes the place of the jobs' uploaded inputs. If it is empty, an agent reads them at the start.
	Inputs *Digest `json:"inputs,omitempty"`
}

// Type implements [Data].
func (*JobReleased) Type() Type { return TypeJobReleased }

func (e *JobReleased) sentence() string { return because("released", e.Reason) }

// JobRemoved ends jobs without a result. A running job is stopped.
type JobRemoved struct {
	JobRange
	Reason string `json:"reason,omitempty"`
	// Usage has the live figures on which a policy decided, if it read any.
	Usage *Usage `json:"usage,omitempty"`
}

// Type implements [Data].
func (*JobRemoved) Type() Type { return TypeJobRemoved }

func (e *JobRemoved) sentence() string { return because("removed", e.Reason) }

// JobDismissed lets go of completed jobs that leave_in_queue kept in view.
type JobDismissed struct {
	JobRange
}

// Type implements [Data].
func (*JobDismissed) Type() Type { return TypeJobDismissed }

func (*JobDismissed) sentence() string { return "no longer left in the queue" }

// JobEdited changes jobs' specs. An attempt that is under way keeps the
// resources and limits that it has, and gets a new time limit at once.
type JobEdited struct {
	JobRange
	// Edit has no environment: that is Secret's Common, which is kept as for [JobSubmitted].
	Edit         JobEdit `json:"edit"`
	SecretDigest Digest  `json:"secret_digest,omitempty"`
	Secret       *Secret `json:"-"`
}

// Type implements [Data].
func (*JobEdited) Type() Type { return TypeJobEdited }

func (e *JobEdited) sentence() string {
	if e.SecretDigest != "" {
		return strings.TrimSuffix("edited: the environment, and "+jsonText(&e.Edit), ", and {}")
	}
	return "edited: " + jsonText(&e.Edit)
}

// Cause is why an attempt was stopped, or why its job is queued again.
type Cause string

// The causes.
const (
	// CauseDone stops the rest of a gang that has its result.
	CauseDone Cause = "done"
	// CauseUser is a hold or a removal.
	CauseUser Cause = "user"
	// CauseKilled follows another cause: a user has taken away the job's time to end by itself.
	CauseKilled Cause = "killed"
	// CausePreempted makes room for a job that the slot ranks higher.
	CausePreempted Cause = "preempted"
	// CauseEvicted is the host's own policy, a drain or its agent's shutdown.
	CauseEvicted Cause = "evicted"
	// CauseRefused is a host that did not accept its claim.
	CauseRefused Cause = "refused"
	// CauseLost is an agent's restart or an expired lease.
	CauseLost Cause = "lost"
	// CauseFailed is a node that could not start, or that broke a limit.
	CauseFailed Cause = "failed"
	// CauseRetry is max_retries or on_exit_remove.
	CauseRetry Cause = "retry"
	// CauseMemory is retry_request_memory.
	CauseMemory Cause = "memory"
)

// JobVacating asks a job's hosts to stop its processes.
type JobVacating struct {
	Job    JobID  `json:"job"`
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason,omitempty"`
	// For is the job that a preemption makes room for.
	For JobID `json:"for,omitzero"`
}

// Type implements [Data].
func (*JobVacating) Type() Type { return TypeJobVacating }

func (e *JobVacating) sentence() string {
	return because("asked to stop ("+string(e.Cause)+")", e.Reason)
}

// JobRequeued ends an attempt and leaves the job in the queue.
type JobRequeued struct {
	Job    JobID  `json:"job"`
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason,omitempty"`
	// RequestMemory, if set, is the job's request from now on.
	RequestMemory Megabytes `json:"request_memory_mb,omitempty"`
}

// Type implements [Data].
func (*JobRequeued) Type() Type { return TypeJobRequeued }

func (e *JobRequeued) sentence() string {
	return because("queued again ("+string(e.Cause)+")", e.Reason)
}

// JobSuspended says that a host paused the job's processes, by its policy or on request.
type JobSuspended struct {
	ClaimRef
}

// Type implements [Data].
func (*JobSuspended) Type() Type { return TypeJobSuspended }

func (e *JobSuspended) sentence() string { return "suspended on " + string(e.Host) }

// JobResumed undoes [JobSuspended].
type JobResumed struct {
	ClaimRef
}

// Type implements [Data].
func (*JobResumed) Type() Type { return TypeJobResumed }

func (e *JobResumed) sentence() string { return "resumed on " + string(e.Host) }

// JobCompleted gives a job's result. For a gang it is that of node 0.
type JobCompleted struct {
	Job JobID `json:"job"`
	Exit
	Usage Usage `json:"usage,omitzero"`
	// Owed says that its outputs are still to be written, as no agent could.
	Owed bool `json:"owed,omitempty"`
	// Noop says that it never ran, as its spec asked.
	Noop bool `json:"noop,omitempty"`
}

// Type implements [Data].
func (*JobCompleted) Type() Type { return TypeJobCompleted }

func (e *JobCompleted) sentence() string {
	if e.Noop {
		return e.Ending() + ", as a no-op job"
	}
	return e.Ending()
}

// Jobs implements [AboutJobs].
func (e *JobVacating) Jobs() JobRange { return JobRange{e.Job, 1} }

// Jobs implements [AboutJobs].
func (e *JobRequeued) Jobs() JobRange { return JobRange{e.Job, 1} }

// Jobs implements [AboutJobs].
func (e *JobCompleted) Jobs() JobRange { return JobRange{e.Job, 1} }
