package events

// Artifacts names what a run left in the pool's file store.
type Artifacts struct {
	Stdout Digest `json:"stdout,omitempty"`
	Stderr Digest `json:"stderr,omitempty"`
	// Outputs is the manifest of the output files.
	Outputs Digest `json:"outputs,omitempty"`
	// Saved is the manifest of the files that an evicted job keeps for its next attempt.
	Saved Digest `json:"saved,omitempty"`
	// Delivered says that they were written to the submit directory, and Owed that they still have to be.
	Delivered bool `json:"delivered,omitempty"`
	Owed      bool `json:"owed,omitempty"`
	// Unsent says that the run's files are still on its host, which sends them without holding a slot.
	Unsent bool `json:"unsent,omitempty"`
	// NoRoom is why the pool does not take them yet: the owner's quota, or a full disk.
	NoRoom string `json:"no_room,omitempty"`
}

// OutputsSent gives a node's artifacts in place of those that were unsent.
type OutputsSent struct {
	Job       JobID     `json:"job"`
	Host      HostName  `json:"host"`
	Node      int       `json:"node,omitempty"`
	Artifacts Artifacts `json:"artifacts,omitzero"`
}

// Type implements [Data].
func (*OutputsSent) Type() Type { return TypeOutputsSent }

// Jobs implements [AboutJobs].
func (e *OutputsSent) Jobs() JobRange { return JobRange{e.Job, 1} }

func (e *OutputsSent) sentence() string {
	if e.Artifacts.Unsent {
		return because("keeps its outputs on "+string(e.Host), e.Artifacts.NoRoom)
	}
	return "has no more outputs on " + string(e.Host)
}

// OutputsDelivered says that a job's owed outputs were written to the submit directory.
type OutputsDelivered struct {
	Job JobID `json:"job"`
}

// Type implements [Data].
func (*OutputsDelivered) Type() Type { return TypeOutputsDelivered }

// Jobs implements [AboutJobs].
func (e *OutputsDelivered) Jobs() JobRange { return JobRange{e.Job, 1} }

func (*OutputsDelivered) sentence() string { return "had its outputs written" }

// OutputsFailed says that a job's outputs are no longer owed, though some were not written.
type OutputsFailed struct {
	Job    JobID  `json:"job"`
	Reason string `json:"reason"`
}

// Type implements [Data].
func (*OutputsFailed) Type() Type { return TypeOutputsFailed }

// Jobs implements [AboutJobs].
func (e *OutputsFailed) Jobs() JobRange { return JobRange{e.Job, 1} }

func (e *OutputsFailed) sentence() string {
	return because("did not have its outputs written", e.Reason)
}
