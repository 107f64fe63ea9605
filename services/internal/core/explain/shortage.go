package explain

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// resource is one of the things that a job requests.
type resource struct {
	name api.WhyResource
	// noun names it, unit one of it, and units more.
	noun, unit, units string
	// command is its submit command.
	command string
	of      func(events.Resources) int64
	// with copies it from one request to another.
	with func(into *events.Resources, from events.Resources)
}

// resources is in the order in which they are blamed.
func resources() []resource {
	return []resource{
		{
			api.WhyGPUs, "GPUs", "GPU", "GPUs", "request_gpus",
			func(r events.Resources) int64 { return int64(r.GPUs) }, func(into *events.Resources, r events.Resources) { into.GPUs = r.GPUs },
		},
		{
			api.WhyCPUs, "CPUs", "CPU", "CPUs", "request_cpus",
			func(r events.Resources) int64 { return int64(r.CPUs) }, func(into *events.Resources, r events.Resources) { into.CPUs = r.CPUs },
		},
		{
			api.WhyMemory, "memory", "MB of memory", "MB of memory", "request_memory",
			func(r events.Resources) int64 { return int64(r.Memory) }, func(into *events.Resources, r events.Resources) { into.Memory = r.Memory },
		},
		{
			api.WhyDisk, "disk", "KB of disk", "KB of disk", "request_disk",
			func(r events.Resources) int64 { return int64(r.Disk) }, func(into *events.Resources, r events.Resources) { into.Disk = r.Disk },
		},
	}
}

func (r resource) amount(n int64) string { return fmt.Sprintf("%d %s", n, choose(n, r.unit, r.units)) }

// figure is amount for a sentence that has named the resource.
func (r resource) figure(n int64) string {
	if unit, _, ok := strings.Cut(r.unit, " of "); ok {
		return fmt.Sprintf("%d %s", n, unit)
	}
	return strconv.FormatInt(n, 10)
}

// shortage is the first resource that leaves too little room for a part of a job.
type shortage struct {
	api.WhyShortage
	resource
	// lowered is the most that it could ask for and fit, with no other change, or 0.
	lowered   int64
	loweredOn events.HostName
}

// findShortage returns nil if the part fits some room on the slots.
func findShortage(part projection.Part, slots []*projection.Slot, room func(*projection.Slot) events.Resources) *shortage {
	var before, request events.Resources
	for _, r := range resources() {
		if r.of(part.Request) == 0 {
			continue
		}
		r.with(&request, part.Request)
		s := &shortage{WhyShortage: api.WhyShortage{Resource: r.name, Needed: r.of(part.Request), Nodes: part.Nodes}, resource: r}
		for _, sl := range slots {
			has := room(sl)
			s.Total += r.of(sl.Total)
			if has.Covers(before) && (s.Host == "" || r.of(has) > s.Most) {
				s.Most, s.Host = r.of(has), sl.Host.Name
			}
			if has.Covers(request) {
				s.NodesFit += min(part.Nodes, nodesOf(sl, has, request))
			}
		}
		if s.NodesFit < part.Nodes {
			s.findWhatFits(part, slots, room)
			return s
		}
		before = request
	}
	return nil
}

// findWhatFits counts the nodes that fit on every resource, and finds how far
// lowering this one would do.
func (s *shortage) findWhatFits(part projection.Part, slots []*projection.Slot, room func(*projection.Slot) events.Resources) {
	s.NodesFit = 0
	for _, sl := range slots {
		has, less := room(sl), part.Request
		s.NodesFit += match.NodesThatFit(sl, has, part.Request)
		if s.with(&less, has); s.of(has) > s.lowered && match.NodesThatFit(sl, has, less) >= part.Nodes {
			s.lowered, s.loweredOn = s.of(has), sl.Host.Name
		}
	}
}

// nodesOf counts nodes for a request that may ask for no CPUs.
func nodesOf(sl *projection.Slot, room, request events.Resources) int {
	if request.CPUs == 0 && sl.Partitionable {
		return room.GPUs / request.GPUs
	}
	return match.NodesThatFit(sl, room, request)
}

// tightest returns the funnel of the first part of the job that has too little
// room, and what it lacks. If each part has enough by itself, it lacks nothing.
func (a *answer) tightest(room func(*projection.Slot) events.Resources) (*funnel, *shortage) {
	const maxParts = 16
	parts := a.job.Queue.Parts
	var first *funnel
	for i, part := range parts[:min(len(parts), maxParts)] {
		f := a.funnel(part)
		if s := findShortage(part, f.matching, room); s != nil {
			if len(parts) > 1 {
				a.detail("This is about part %d of its %d.", i+1, len(parts))
			}
			return f, s
		}
		if first == nil {
			first = f
		}
	}
	return first, nil
}
