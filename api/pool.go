package api

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// SlotState is a slot's or a host's state.
type SlotState string

// The slot states. Only an Unclaimed slot can take a job.
const (
	Unclaimed  SlotState = "Unclaimed"
	Matched    SlotState = "Matched"
	Claimed    SlotState = "Claimed"
	Preempting SlotState = "Preempting"
	Owner      SlotState = "Owner"
	Drained    SlotState = "Drained"
	Exhausted  SlotState = "Exhausted"
	Absent     SlotState = "Absent"
	Unhealthy  SlotState = "Unhealthy"
)

// Activity is what a slot is doing.
type Activity string

// The activities.
const (
	ActivityIdle      Activity = "Idle"
	ActivityBusy      Activity = "Busy"
	ActivitySuspended Activity = "Suspended"
	ActivityRetiring  Activity = "Retiring"
	ActivityVacating  Activity = "Vacating"
)

// SlotType is how a slot is shared.
type SlotType string

// The slot types. A dynamic slot is a piece of a partitionable one.
const (
	Static        SlotType = "static"
	Partitionable SlotType = "partitionable"
	Dynamic       SlotType = "dynamic"
)

// Host is an execute host. Its free CPUs and GPUs are those that a job could be
// given now. Its free memory and disk also count what is left on an exhausted
// slot. Nothing is free on a host that takes no jobs.
type Host struct {
	Name             events.HostName               `json:"name"`
	State            SlotState                     `json:"state"`
	Detail           string                        `json:"detail,omitempty" doc:"What ran out, or why the host is drained or unhealthy."`
	Window           *events.Window                `json:"window,omitempty" doc:"A maintenance window that has yet to begin."`
	DrainedUntil     time.Time                     `json:"drained_until,omitzero"`
	CPUs             int                           `json:"cpus"`
	FreeCPUs         int                           `json:"free_cpus"`
	Memory           events.Megabytes              `json:"memory_mb"`
	FreeMemory       events.Megabytes              `json:"free_memory_mb"`
	Disk             events.Kilobytes              `json:"disk_kb"`
	FreeDisk         events.Kilobytes              `json:"free_disk_kb"`
	GPUs             int                           `json:"gpus"`
	FreeGPUs         int                           `json:"free_gpus"`
	GPUDevices       []HostGPU                     `json:"gpu_devices,omitempty"`
	Resources        map[events.ResourceName]int64 `json:"resources,omitempty" doc:"Those that its configuration defines."`
	FreeResources    map[events.ResourceName]int64 `json:"free_resources,omitempty" doc:"One of which none is free is left out."`
	Jobs             int                           `json:"jobs" doc:"The claims that are in use."`
	Machine          string                        `json:"machine,omitempty"`
	Account          events.UserName               `json:"account,omitempty" doc:"That of an agent which is not root."`
	FilesystemDomain string                        `json:"filesystem_domain,omitempty"`
	Attributes       map[string]events.Expression  `json:"attributes"`
}

// HostGPU is one of a host's GPUs, and the job that has it, if any.
type HostGPU struct {
	events.GPU
	Slot  events.SlotName `json:"slot"`
	Job   events.JobID    `json:"job,omitzero"`
	Owner events.UserName `json:"owner,omitempty"`
}

// Amounts returns what the host has, and what is free.
func (h *Host) Amounts() (total, free events.Resources) {
	return events.Resources{CPUs: h.CPUs, Memory: h.Memory, Disk: h.Disk, GPUs: h.GPUs, Custom: events.CountsOf(h.Resources)},
		events.Resources{CPUs: h.FreeCPUs, Memory: h.FreeMemory, Disk: h.FreeDisk, GPUs: h.FreeGPUs, Custom: events.CountsOf(h.FreeResources)}
}

// Slot is a slot or a piece of one. A partitionable slot shows what it has left.
type Slot struct {
	Name      events.SlotName               `json:"name"`
	Host      events.HostName               `json:"host"`
	Type      SlotType                      `json:"type"`
	State     SlotState                     `json:"state"`
	Activity  Activity                      `json:"activity"`
	Detail    string                        `json:"detail,omitempty" doc:"What ran out, or why the slot takes no job."`
	CPUs      int                           `json:"cpus"`
	Memory    events.Megabytes              `json:"memory_mb"`
	Disk      events.Kilobytes              `json:"disk_kb"`
	GPUs      int                           `json:"gpus"`
	Resources map[events.ResourceName]int64 `json:"resources,omitempty"`
	Job       events.JobID                  `json:"job,omitzero"`
	Owner     events.UserName               `json:"owner,omitempty"`
	Since     time.Time                     `json:"since"`
	// Ad is the slot's ClassAd, where the request asks with ad=true.
	Ad map[string]events.Expression `json:"ad,omitempty"`
}

// Drain is the optional body of POST /v1/hosts/{name}/drain.
type Drain struct {
	Reason string    `json:"reason,omitempty"`
	Evict  bool      `json:"evict,omitempty" doc:"Stop the host's jobs and queue them again."`
	At     time.Time `json:"at,omitzero" doc:"When the drain begins. Before that, only jobs that should end in time start. By default, at once."`
	Until  time.Time `json:"until,omitzero" doc:"When the host takes jobs again. By default, when it is undrained."`
}

// Limit is a concurrency limit.
type Limit struct {
	Name  events.LimitName `json:"name"`
	Limit *events.Amount   `json:"limit,omitempty" doc:"Absent where it is unlimited."`
	InUse events.Amount    `json:"in_use"`
}

// LimitChange is the body of PUT /v1/limits/{name}.
type LimitChange struct {
	Limit events.Amount `json:"limit"`
}

// User is a user or an accounting group, as fair share sees it.
type User struct {
	Name      events.UserName `json:"name"`
	Priority  float64         `json:"priority" doc:"Usage times factor. Lower is better."`
	Usage     float64         `json:"usage" doc:"Cores in use, decayed over time."`
	Factor    float64         `json:"factor"`
	CPUsInUse int             `json:"cpus_in_use"`
	Idle      int             `json:"idle"`

	Group events.UserName `json:"group,omitempty" doc:"Set for a group, and for a user within one."`
	Sum   bool            `json:"sum,omitempty" doc:"The figures add up the group's users, who are listed too."`
	Quota *float64        `json:"quota,omitempty" doc:"A group's, in the pool as it is."`
	// WeightInUse is what usage and quotas count.
	WeightInUse float64 `json:"weight_in_use" doc:"By SLOT_WEIGHT, or else its CPUs."`
	MaxCPUs     *int    `json:"max_cpus,omitempty" doc:"The user's own ceiling, else the pool's."`
	MaxGPUs     *int    `json:"max_gpus,omitempty"`
}

// UserChange is the body of PUT /v1/users/{name}. What it leaves out stays as it is.
type UserChange struct {
	Factor  float64 `json:"factor,omitempty"`
	MaxCPUs *int    `json:"max_cpus,omitempty" doc:"The most that the user's jobs may hold at once. -1 is the pool's ceiling again."`
	MaxGPUs *int    `json:"max_gpus,omitempty"`
}
