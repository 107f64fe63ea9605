package events

import (
	"math"
	"time"
)

// Megabytes is an amount of memory, in MiB.
type Megabytes int64

// Kilobytes is an amount of disk, in KiB.
type Kilobytes int64

// Amount is a quantity of a concurrency limit. It may be a fraction.
type Amount float64

// Seconds is a length of time.
type Seconds float64

// Duration converts to a [time.Duration], at most about a century, so that
// adding it to a time cannot overflow.
func (s Seconds) Duration() time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(math.Min(float64(s), century) * float64(time.Second))
}

// Resources is what a host has, a job requests or a claim holds.
type Resources struct {
	CPUs   int       `json:"cpus"`
	Memory Megabytes `json:"memory_mb"`
	Disk   Kilobytes `json:"disk_kb,omitempty"`
	GPUs   int       `json:"gpus,omitempty"`
}

// Plus returns the sum.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.Memory + o.Memory, r.Disk + o.Disk, r.GPUs + o.GPUs}
}

// Minus returns the difference, which may be negative.
func (r Resources) Minus(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.Memory - o.Memory, r.Disk - o.Disk, r.GPUs - o.GPUs}
}

// Covers reports whether r has at least o of everything.
func (r Resources) Covers(o Resources) bool {
	return r.CPUs >= o.CPUs && r.Memory >= o.Memory && r.Disk >= o.Disk && r.GPUs >= o.GPUs
}
