// Package overview condenses a pool into what the dashboard draws.
//
// It is pure, and what it returns points to nothing that a later event changes.
// An answer grows with the hosts that it shows, and not with the queue.
package overview

import (
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Summary is the pool in a few figures.
type Summary struct {
	Seq       events.Seq        `json:"seq"`
	Now       time.Time         `json:"now"`
	Jobs      projection.Counts `json:"jobs"`
	Hosts     int               `json:"hosts"`
	Drained   int               `json:"drained"`
	Unhealthy int               `json:"unhealthy"`
	Absent    int               `json:"absent"`
	CPUs      int               `json:"cpus" doc:"Those of the hosts that are not absent."`
	Busy      int               `json:"busy_cpus"`

	Memory     events.Megabytes `json:"memory_mb"`
	BusyMemory events.Megabytes `json:"busy_memory_mb"`
	GPUs       int              `json:"gpus"`
	BusyGPUs   int              `json:"busy_gpus"`
}

// Summarize adds up a state.
func Summarize(s *projection.State, now time.Time) Summary {
	summary := Summary{Seq: s.Seq, Now: now.UTC(), Jobs: s.Counts(), Hosts: len(s.Hosts())}
	for _, h := range s.Hosts() {
		if h.Absent {
			summary.Absent++
			continue
		}
		if h.Unhealthy != "" {
			summary.Unhealthy++
		} else if h.Drained {
			summary.Drained++
		}
		for _, slot := range h.Slots {
			summary.CPUs += slot.Total.CPUs
			summary.Busy += slot.Used.CPUs
			summary.Memory, summary.BusyMemory = summary.Memory+slot.Total.Memory, summary.BusyMemory+slot.Used.Memory
			summary.GPUs, summary.BusyGPUs = summary.GPUs+slot.Total.GPUs, summary.BusyGPUs+slot.Used.GPUs
		}
	}
	return summary
}
