package events

import (
	"cmp"
	"iter"
	"math"
)

// Resources is what a host has, a job requests or a claim holds: an amount of
// each resource. It can be compared with == and be a map's key, and its
// arithmetic does not allocate. The resources that any pool has are fields,
// because the scheduler does little else than add and compare them.
type Resources struct {
	CPUs   int       `json:"cpus"`
	Memory Megabytes `json:"memory_mb"`
	Disk   Kilobytes `json:"disk_kb,omitempty"`
	GPUs   int       `json:"gpus,omitempty"`
	// Custom has those that hosts define in their configuration.
	Custom Counts `json:"resources,omitzero"`
}

// ResourceName names a resource, in lower case.
type ResourceName string

// The resources that any pool has.
const (
	ResourceCPUs   ResourceName = "cpus"
	ResourceMemory ResourceName = "memory"
	ResourceDisk   ResourceName = "disk"
	ResourceGPUs   ResourceName = "gpus"
)

// Amount returns how much there is of one resource.
func (r Resources) Amount(name ResourceName) int64 {
	switch name {
	case ResourceCPUs:
		return int64(r.CPUs)
	case ResourceMemory:
		return int64(r.Memory)
	case ResourceDisk:
		return int64(r.Disk)
	case ResourceGPUs:
		return int64(r.GPUs)
	}
	return r.Custom.Amount(name)
}

// With returns r with another amount of one resource.
func (r Resources) With(name ResourceName, amount int64) Resources {
	switch name {
	case ResourceCPUs:
		r.CPUs = int(amount)
	case ResourceMemory:
		r.Memory = Megabytes(amount)
	case ResourceDisk:
		r.Disk = Kilobytes(amount)
	case ResourceGPUs:
		r.GPUs = int(amount)
	default:
		r.Custom = r.Custom.With(name, amount)
	}
	return r
}

// All yields CPUs, memory, disk and GPUs, then the custom resources whose
// amount is not zero, in order of name.
func (r Resources) All() iter.Seq2[ResourceName, int64] {
	return func(yield func(ResourceName, int64) bool) {
		if yield(ResourceCPUs, int64(r.CPUs)) && yield(ResourceMemory, int64(r.Memory)) &&
			yield(ResourceDisk, int64(r.Disk)) && yield(ResourceGPUs, int64(r.GPUs)) {
			r.Custom.All()(yield)
		}
	}
}

// Plus returns the sum.
func (r Resources) Plus(o Resources) Resources {
	if !o.Custom.IsZero() {
		r.Custom = r.Custom.combine(o.Custom, func(a, b int64) int64 { return a + b })
	}
	return Resources{r.CPUs + o.CPUs, r.Memory + o.Memory, r.Disk + o.Disk, r.GPUs + o.GPUs, r.Custom}
}

// Minus returns the difference, which may be negative.
func (r Resources) Minus(o Resources) Resources {
	if !o.Custom.IsZero() {
		r.Custom = r.Custom.combine(o.Custom, func(a, b int64) int64 { return a - b })
	}
	return Resources{r.CPUs - o.CPUs, r.Memory - o.Memory, r.Disk - o.Disk, r.GPUs - o.GPUs, r.Custom}
}

// Times returns n times as much of each resource.
func (r Resources) Times(n int) Resources {
	if !r.Custom.IsZero() {
		r.Custom = r.Custom.combine(Counts{}, func(a, _ int64) int64 { return a * int64(n) })
	}
	return Resources{r.CPUs * n, r.Memory * Megabytes(n), r.Disk * Kilobytes(n), r.GPUs * n, r.Custom}
}

// Min returns the lesser amount of each resource.
func (r Resources) Min(o Resources) Resources {
	if r.Custom != o.Custom {
		r.Custom = r.Custom.combine(o.Custom, func(a, b int64) int64 { return min(a, b) })
	}
	return Resources{min(r.CPUs, o.CPUs), min(r.Memory, o.Memory), min(r.Disk, o.Disk), min(r.GPUs, o.GPUs), r.Custom}
}

// Max returns the greater amount of each resource.
func (r Resources) Max(o Resources) Resources {
	if r.Custom != o.Custom {
		r.Custom = r.Custom.combine(o.Custom, func(a, b int64) int64 { return max(a, b) })
	}
	return Resources{max(r.CPUs, o.CPUs), max(r.Memory, o.Memory), max(r.Disk, o.Disk), max(r.GPUs, o.GPUs), r.Custom}
}

// Covers reports whether r has at least o of everything.
func (r Resources) Covers(o Resources) bool {
	return r.CPUs >= o.CPUs && r.Memory >= o.Memory && r.Disk >= o.Disk && r.GPUs >= o.GPUs &&
		(r.Custom == o.Custom || r.Custom.covers(o.Custom))
}

// Fits returns how many times r covers a request. Each takes at least a CPU.
func (r Resources) Fits(request Resources) int {
	if !r.Covers(request) {
		return 0
	}
	request.CPUs = max(request.CPUs, 1)
	n := int64(math.MaxInt)
	for name, amount := range request.All() {
		if amount > 0 {
			n = min(n, r.Amount(name)/amount)
		}
	}
	return int(n)
}

// Units returns r without its memory and disk: what comes in whole units, of
// which jobs ask for few distinct numbers.
func (r Resources) Units() Resources { return Resources{CPUs: r.CPUs, GPUs: r.GPUs, Custom: r.Custom} }

// Scarce returns one of each resource that r has some of and that not every
// host has: GPUs and the custom ones.
func (r Resources) Scarce() Resources {
	if !r.Custom.IsZero() {
		r.Custom = r.Custom.combine(Counts{}, func(a, _ int64) int64 { return min(a, 1) })
	}
	return Resources{GPUs: min(r.GPUs, 1), Custom: r.Custom}
}

// CompareRoom puts the smaller room first, and no room before one that it
// covers. Scarce resources count most, so that jobs without them keep off the
// hosts that have them.
func (r *Resources) CompareRoom(o *Resources) int {
	switch {
	case r.GPUs != o.GPUs:
		return cmp.Compare(r.GPUs, o.GPUs)
	case r.Custom != o.Custom && r.Custom.total() != o.Custom.total():
		return cmp.Compare(r.Custom.total(), o.Custom.total())
	case r.CPUs != o.CPUs:
		return cmp.Compare(r.CPUs, o.CPUs)
	default:
		return cmp.Compare(r.Memory, o.Memory)
	}
}

// NextRoom serves a search, in the order of [Resources.CompareRoom], for rooms
// that cover a request. If neither r nor some rooms right after it can, it
// returns where to go on from.
func (r *Resources) NextRoom(request *Resources) (next Resources, skip bool) {
	if r.CPUs >= request.CPUs && r.Memory >= request.Memory {
		return next, false
	}
	return Resources{CPUs: max(r.CPUs, request.CPUs), Memory: request.Memory, GPUs: r.GPUs, Custom: r.Custom}, true
}
