package events

import "iter"

// Resource is a row of the table of resources. Submit commands, requests,
// slots' shares, attributes and explanations are derived from it.
type Resource struct {
	Name ResourceName
	// Key is its name in JSON, which has its unit.
	Key string
	// Attribute is its name in a slot's ad. A job's has Request before it.
	Attribute string
	// Noun names it in a sentence, One a single unit of it, and Many more.
	Noun, One, Many string
	// Bytes is the size of a unit, or 0 for what is counted.
	Bytes int64
	// Least is what a job needs to run at all, and Default what it gets if it asks for none.
	Least, Default int64
}

// Command returns the submit command that requests the resource.
func (r Resource) Command() string { return "request_" + string(r.Name) }

// StandardResources returns the rows of the resources that any pool has.
func StandardResources() [4]Resource {
	return [...]Resource{
		{Name: ResourceCPUs, Key: "cpus", Attribute: "Cpus", Noun: "CPUs", One: "CPU", Many: "CPUs", Least: 1, Default: 1},
		{Name: ResourceMemory, Key: "memory_mb", Attribute: "Memory", Noun: "memory", One: "MiB of memory", Many: "MiB of memory", Bytes: 1 << 20, Least: 1, Default: 128},
		{Name: ResourceDisk, Key: "disk_kb", Attribute: "Disk", Noun: "disk", One: "KiB of disk", Many: "KiB of disk", Bytes: 1 << 10},
		{Name: ResourceGPUs, Key: "gpus", Attribute: "GPUs", Noun: "GPUs", One: "GPU", Many: "GPUs"},
	}
}

// Standard reports whether any pool has the resource.
func (name ResourceName) Standard() bool {
	return name == ResourceCPUs || name == ResourceMemory || name == ResourceDisk || name == ResourceGPUs
}

// Row returns the resource's row. That of a custom one follows from its name.
func (name ResourceName) Row() Resource {
	for _, r := range StandardResources() {
		if r.Name == name {
			return r
		}
	}
	text := string(name)
	return Resource{Name: name, Key: text, Attribute: text, Noun: text, One: text, Many: text}
}

// ResourcesAttribute lists a host's resources, with blanks between them, if it has custom ones.
const ResourcesAttribute = "MachineResources"

// MaxAmount bounds every amount of a request or a slot, so that sums of them
// cannot overflow.
const MaxAmount = 1 << 44

// Requests returns the numbers that a spec requests for each node.
func (s *JobSpec) Requests() Resources {
	return Resources{s.RequestCPUs, s.RequestMemory, s.RequestDisk, s.RequestGPUs, CountsOf(s.Resources)}
}

// SetRequests replaces them.
func (s *JobSpec) SetRequests(r Resources) {
	s.RequestCPUs, s.RequestMemory, s.RequestDisk, s.RequestGPUs, s.Resources = r.CPUs, r.Memory, r.Disk, r.GPUs, r.Custom.Map()
}

// RequestExpressions yields, for each standard resource, the field whose
// expression takes the place of the number.
func (s *JobSpec) RequestExpressions() iter.Seq2[ResourceName, *Expression] {
	return func(yield func(ResourceName, *Expression) bool) {
		_ = yield(ResourceCPUs, &s.RequestCPUsExpr) && yield(ResourceMemory, &s.RequestMemoryExpr) &&
			yield(ResourceDisk, &s.RequestDiskExpr) && yield(ResourceGPUs, &s.RequestGPUsExpr)
	}
}
