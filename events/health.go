package events

import (
	"fmt"
	"time"
)

// CauseHostFault is a run that failed for a fault of its host's.
const CauseHostFault Cause = "host_fault"

// HostUnhealthy says that a host's agent has found a fault in it. It gets no new work.
type HostUnhealthy struct {
	Host   HostName `json:"host"`
	Reason string   `json:"reason"`
}

// Type implements [Data].
func (*HostUnhealthy) Type() Type { return TypeHostUnhealthy }

func (e *HostUnhealthy) sentence() string { return because(string(e.Host)+" is unhealthy", e.Reason) }

// HostHealthy undoes [HostUnhealthy].
type HostHealthy struct {
	Host HostName `json:"host"`
}

// Type implements [Data].
func (*HostHealthy) Type() Type { return TypeHostHealthy }

func (e *HostHealthy) sentence() string { return string(e.Host) + " is healthy again" }

// HostAvoided keeps one cluster's jobs off a host on which they fail.
type HostAvoided struct {
	Host    HostName  `json:"host"`
	Cluster ClusterID `json:"cluster"`
	// Until is when [HostReadmitted] will follow at the latest.
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
}

// Type implements [Data].
func (*HostAvoided) Type() Type { return TypeHostAvoided }

func (e *HostAvoided) sentence() string {
	return because(fmt.Sprintf("cluster %d keeps off %s", e.Cluster, e.Host), e.Reason)
}

// HostReadmitted undoes [HostAvoided].
type HostReadmitted struct {
	Host    HostName  `json:"host"`
	Cluster ClusterID `json:"cluster"`
}

// Type implements [Data].
func (*HostReadmitted) Type() Type { return TypeHostReadmitted }

func (e *HostReadmitted) sentence() string {
	return fmt.Sprintf("cluster %d may use %s again", e.Cluster, e.Host)
}

// JobDelayed keeps idle jobs that keep failing at once from starting before a time. A release ends that.
type JobDelayed struct {
	JobRange
	Until time.Time `json:"until"`
}

// Type implements [Data].
func (*JobDelayed) Type() Type { return TypeJobDelayed }

func (e *JobDelayed) sentence() string {
	return "backs off until " + e.Until.UTC().Format(time.TimeOnly+" MST")
}

// JobDue marks that the time has come before which jobs were not to start. Any
// later event has the same effect, so it is written only where none came.
type JobDue struct {
	JobRange
}

// Type implements [Data].
func (*JobDue) Type() Type { return TypeJobDue }

func (*JobDue) sentence() string { return "may start" }

// QueueRefiled is one step in sorting a large queue again, after a change in what matching reads of it.
type QueueRefiled struct{}

// Type implements [Data].
func (*QueueRefiled) Type() Type { return TypeQueueRefiled }

func (*QueueRefiled) sentence() string { return "more of the queue is ready for matching" }
