package events

import "time"

// HostAd is what an agent advertises of its host.
type HostAd struct {
	// Machine is the operating system's name for the host.
	Machine          string `json:"machine,omitempty"`
	FilesystemDomain string `json:"filesystem_domain,omitempty"`
	// Account is that of an agent which is not root. It handles the files of that owner alone, and of the jobs that it runs.
	Account UserName `json:"account,omitempty"`
	// Attributes are in every slot's ad. Start, Rank, MaxJobRetirementTime
	// and DedicatedScheduler are among them. An empty DedicatedScheduler
	// string keeps parallel jobs off the host.
	Attributes map[string]Expression `json:"attributes,omitempty"`
	// Slots are slot1, slot2 and so on. A host without any only handles files
	// and local jobs.
	Slots []SlotAd `json:"slots,omitempty"`
}

// SlotAd describes one slot of a host.
type SlotAd struct {
	Resources
	Partitionable bool `json:"partitionable,omitempty"`
	// GPUIDs has one id for each of the slot's GPUs.
	GPUIDs []string `json:"gpu_ids,omitempty"`
	// GPUProperties describes those of them that the agent has found.
	GPUProperties []GPU `json:"gpu_properties,omitempty"`
	// Devices has the ids of the custom resources that have any.
	Devices Devices `json:"devices,omitempty"`
	// Attributes take the place of the host's.
	Attributes map[string]Expression `json:"attributes,omitempty"`
}

// AgentID names an agent's data directory. An agent that comes back with the
// same id proves that its earlier jobs are dead.
type AgentID string

// SessionID names one run of an agent.
type SessionID string

// HostJoined says that an agent started, or that its host's ad changed.
type HostJoined struct {
	Host    HostName  `json:"host"`
	Agent   AgentID   `json:"agent"`
	Session SessionID `json:"session"`
	Ad      HostAd    `json:"ad"`
	// Gradual lets [QueueRefiled] events do most of the work, if the host reads more of jobs than any before.
	Gradual bool `json:"gradual,omitempty"`
}

// Type implements [Data].
func (*HostJoined) Type() Type { return TypeHostJoined }

func (e *HostJoined) sentence() string {
	return string(e.Host) + " joined with " + count(len(e.Ad.Slots), "slot")
}

// HostAbsent says that a host fell silent or its agent stopped. It gets no new work.
type HostAbsent struct {
	Host HostName `json:"host"`
	// Left says that its agent stopped, so that only a join brings it back.
	Left bool `json:"left,omitempty"`
}

// Type implements [Data].
func (*HostAbsent) Type() Type { return TypeHostAbsent }

func (e *HostAbsent) sentence() string { return string(e.Host) + " is absent" }

// HostReturned says that an absent host was heard from again.
type HostReturned struct {
	Host HostName `json:"host"`
}

// Type implements [Data].
func (*HostReturned) Type() Type { return TypeHostReturned }

func (e *HostReturned) sentence() string { return string(e.Host) + " returned" }

// HostDrained says that a host gets no new work until it is undrained.
type HostDrained struct {
	Host   HostName `json:"host"`
	Reason string   `json:"reason,omitempty"`
	// Until, if set, is when the controller will undrain it.
	Until time.Time `json:"until,omitzero"`
}

// Type implements [Data].
func (*HostDrained) Type() Type { return TypeHostDrained }

func (e *HostDrained) sentence() string {
	if e.Until.IsZero() {
		return because(string(e.Host)+" is drained", e.Reason)
	}
	return because(string(e.Host)+" is drained until "+moment(e.Until), e.Reason)
}

// HostUndrained undoes [HostDrained].
type HostUndrained struct {
	Host HostName `json:"host"`
}

// Type implements [Data].
func (*HostUndrained) Type() Type { return TypeHostUndrained }

func (e *HostUndrained) sentence() string { return string(e.Host) + " takes jobs again" }

// HostRemoved says that an absent host was taken out of the pool.
type HostRemoved struct {
	Host HostName `json:"host"`
}

// Type implements [Data].
func (*HostRemoved) Type() Type { return TypeHostRemoved }

func (e *HostRemoved) sentence() string { return string(e.Host) + " left the pool" }
