package events

// ClaimRef names a claim, and the node of a job that uses it or last used it.
type ClaimRef struct {
	Job   JobID    `json:"job"`
	Claim ClaimID  `json:"claim"`
	Host  HostName `json:"host"`
	Node  int      `json:"node,omitempty"`
}

// Jobs implements [AboutJobs].
func (r ClaimRef) Jobs() JobRange { return JobRange{r.Job, 1} }

// SlotMatched holds resources for one node of a job. A gang's nodes are
// matched in order, in one commit.
type SlotMatched struct {
	ClaimRef
	// Slot is the host's slot by number, from 1, or 0 for a local job.
	Slot int `json:"slot"`
	// Piece numbers the claim's part of a partitionable slot, from 1.
	Piece int `json:"piece,omitempty"`
	// Nodes is the size of the gang, or 1.
	Nodes int `json:"nodes"`
	// Resources is what the claim holds: the request, or all of a static slot.
	Resources Resources `json:"resources"`
	GPUIDs    []string  `json:"gpu_ids,omitempty"`
	// Limits are on node 0 alone. They are held until the attempt ends.
	Limits map[LimitName]Amount `json:"limits,omitempty"`
	// Reused says that the claim exists already, so the host need not accept it.
	Reused bool `json:"reused,omitempty"`
}

// SlotClaimed says that the host accepted a match.
type SlotClaimed struct {
	ClaimRef
	// TokenHash is that of the token which the agent made for a job with APIAccess.
	TokenHash Digest `json:"token_hash,omitempty"`
}

// SlotRefused says that the host did not accept a match.
type SlotRefused struct {
	ClaimRef
	Reason string `json:"reason"`
}

// ClaimActivated lets the node's process start.
type ClaimActivated struct {
	ClaimRef
}

// NodeExited says that a gang's node ended its own process. The claim stays
// active, for the ranks that other nodes start on it.
type NodeExited struct {
	ClaimRef
	Exit
}

// Exit is how a process ended: by a signal, or else with a code.
type Exit struct {
	Code   int `json:"exit_code"`
	Signal int `json:"exit_signal,omitempty"`
}

// Succeeded reports an exit with code 0.
func (e Exit) Succeeded() bool { return e == Exit{} }

// Usage is what processes consumed.
type Usage struct {
	UserCPU    Seconds   `json:"user_cpu_s,omitempty"`
	SystemCPU  Seconds   `json:"system_cpu_s,omitempty"`
	PeakMemory Megabytes `json:"peak_memory_mb,omitempty"`
}

// Plus adds the times, and keeps the higher peak.
func (u Usage) Plus(o Usage) Usage {
	return Usage{u.UserCPU + o.UserCPU, u.SystemCPU + o.SystemCPU, max(u.PeakMemory, o.PeakMemory)}
}

// Outcome is how a node's run ended.
type Outcome string

// The outcomes.
const (
	// OutcomeExited is a process that ended by itself.
	OutcomeExited Outcome = "exited"
	// OutcomeStopped is a run that the host stopped, or never began, on request
	// or by its own policy.
	OutcomeStopped Outcome = "stopped"
	// OutcomeFailed is a run that could not start or finish. It has a Hold.
	OutcomeFailed Outcome = "failed"
	// OutcomeLost is a run that died with its agent or its lease.
	OutcomeLost Outcome = "lost"
)

// Artifacts names what a run left in the pool's file store.
type Artifacts struct {
	Stdout Digest `json:"stdout,omitempty"`
	Stderr Digest `json:"stderr,omitempty"`
	// Outputs is the manifest of the output files.
	Outputs Digest `json:"outputs,omitempty"`
	// Delivered says that they were written to the submit directory.
	Delivered bool `json:"delivered,omitempty"`
}

// Result is the end of one node's run.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Exit is set if the node's own process ended by itself.
	Exit      *Exit     `json:"exit,omitempty"`
	Reason    string    `json:"reason,omitempty"`
	Hold      *Hold     `json:"hold,omitempty"`
	Usage     Usage     `json:"usage,omitzero"`
	Artifacts Artifacts `json:"artifacts,omitzero"`
}

// ClaimDeactivated says that the claim's processes are gone. Its resources
// stay with it until it is reused or released.
type ClaimDeactivated struct {
	ClaimRef
	Result
}

// ClaimReleased ends a claim.
type ClaimReleased struct {
	ClaimRef
}
