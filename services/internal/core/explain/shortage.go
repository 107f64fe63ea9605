package explain

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// resource is one of the things that a job requests.
type resource struct {
	name events.ResourceName
	// noun names it, unit one of it, and units more.
	noun, unit, units string
	// command is its submit command.
	command string
}

// blameOrder lists what a request asks for, the scarce resources first.
func blameOrder(request events.Resources) []resource {
	var scarce, common []resource
	for name, amount := range request.All() {
		if amount == 0 {
			continue
		}
		row := name.Row()
		r := resource{name, row.Noun, row.One, row.Many, row.Command()}
		if row.Bytes > 0 {
			// Submit files write MiB as MB.
			r.unit = strings.Replace(row.One, "iB", "B", 1)
			r.units = r.unit
		}
		if request.Scarce().Amount(name) > 0 {
			scarce = append(scarce, r)
		} else {
			common = append(common, r)
		}
	}
	return append(scarce, common...)
}

func (r resource) of(amounts events.Resources) int64 { return amounts.Amount(r.name) }

// with copies the resource's amount from one request to another.
func (r resource) with(into *events.Resources, from events.Resources) {
	*into = into.With(r.name, r.of(from))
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
	for _, r := range blameOrder(part.Request) {
		r.with(&request, part.Request)
		s := &shortage{WhyShortage: api.WhyShortage{Resource: api.WhyResource(r.name.Row().Key), Needed: r.of(part.Request), Nodes: part.Nodes}, resource: r}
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
		return room.With(events.ResourceCPUs, math.MaxInt32).Fits(request)
	}
	return match.NodesThatFit(sl, room, request)
}

// tightest returns the funnel of the first part of the job that has too little
// room, and what it lacks. If each part has enough by itself, it lacks nothing.
func (a *answer) tightest(of room) (*funnel, *shortage) {
	const maxParts = 16
	q := a.job.Queue
	var first *funnel
	for i := range min(q.PartCount(), maxParts) {
		part := q.Part(i)
		f := a.funnel(part)
		if s := findShortage(part, f.matching, f.usable(of)); s != nil {
			if q.PartCount() > 1 {
				a.detail("This is about part %d of its %d.", i+1, q.PartCount())
			}
			return f, s
		}
		if first == nil {
			first = f
		}
	}
	return first, nil
}
