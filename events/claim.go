package events

import "fmt"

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
	Devices   Devices   `json:"devices,omitempty"`
	// Limits are on node 0 alone. They are held until the attempt ends.
	Limits map[LimitName]Amount `json:"limits,omitempty"`
	// Reused says that the claim exists already, so the host need not accept it.
	Reused bool `json:"reused,omitempty"`
}

// Type implements [Data].
func (*SlotMatched) Type() Type { return TypeSlotMatched }

func (e *SlotMatched) sentence() string {
	return fmt.Sprintf("matched to %s and %s on %s", count(e.Resources.CPUs, "CPU"), e.Resources.Memory.Short(), e.place())
}

// SlotClaimed says that the host accepted a match.
type SlotClaimed struct {
	ClaimRef
	// TokenHash is that of the token which the agent made for a job with APIAccess.
	TokenHash Digest `json:"token_hash,omitempty"`
}

// Type implements [Data].
func (*SlotClaimed) Type() Type { return TypeSlotClaimed }

func (e *SlotClaimed) sentence() string { return "accepted by " + e.place() }

// SlotRefused says that the host did not accept a match.
type SlotRefused struct {
	ClaimRef
	Reason string `json:"reason"`
}

// Type implements [Data].
func (*SlotRefused) Type() Type { return TypeSlotRefused }

func (e *SlotRefused) sentence() string { return because("refused by "+e.place(), e.Reason) }

// ClaimActivated lets the node's process start.
type ClaimActivated struct {
	ClaimRef
}

// Type implements [Data].
func (*ClaimActivated) Type() Type { return TypeClaimActivated }

func (e *ClaimActivated) sentence() string { return "started on " + e.place() }

// NodeExited says that a gang's node ended its own process. The claim stays
// active, for the ranks that other nodes start on it.
type NodeExited struct {
	ClaimRef
	Exit
}

// Type implements [Data].
func (*NodeExited) Type() Type { return TypeNodeExited }

func (e *NodeExited) sentence() string {
	return fmt.Sprintf("node %d on %s %s", e.Node, e.Host, e.Ending())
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
	// PeakDisk is the most that the scratch directory was seen to hold, or 0 if it was never measured.
	PeakDisk Kilobytes `json:"peak_disk_kb,omitempty"`
	// BytesReceived is the size of the files that travelled to the job, and BytesSent of those from it.
	BytesReceived int64 `json:"bytes_received,omitempty"`
	BytesSent     int64 `json:"bytes_sent,omitempty"`
}

// Plus adds the times and the bytes, and keeps the higher peaks.
func (u Usage) Plus(o Usage) Usage {
	return Usage{
		UserCPU: u.UserCPU + o.UserCPU, SystemCPU: u.SystemCPU + o.SystemCPU,
		PeakMemory: max(u.PeakMemory, o.PeakMemory), PeakDisk: max(u.PeakDisk, o.PeakDisk),
		BytesReceived: u.BytesReceived + o.BytesReceived, BytesSent: u.BytesSent + o.BytesSent,
	}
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

// Result is the end of one node's run.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// HostFault goes with [OutcomeLost], where a fault of the host's made the run fail.
	HostFault bool `json:"host_fault,omitempty"`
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

// Type implements [Data].
func (*ClaimDeactivated) Type() Type { return TypeClaimDeactivated }

func (e *ClaimDeactivated) sentence() string { return because(e.Ending()+" on "+e.place(), e.Why()) }

// ClaimReleased ends a claim.
type ClaimReleased struct {
	ClaimRef
}

// Type implements [Data].
func (*ClaimReleased) Type() Type { return TypeClaimReleased }

func (e *ClaimReleased) sentence() string { return "freed its slot on " + e.place() }
