// Package allocation says which slots a gang gets, once the controller has given
// it its turn. It is the dedicated scheduler's decision.
//
// The room that the turn sets aside is always a valid answer. A gang is moved
// only to fewer hosts, or to as many in one ParallelSchedulingGroup, and never
// to what another job has reserved or to a host with a maintenance window.
// It reads the turns and the hosts, keeps
// nothing between calls, and is pure.
package allocation

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// maxSteps bounds the search of one call, in classad's steps and one for each
// slot: some milliseconds. The gangs that are left keep their room.
const maxSteps = 500_000

// Answer returns an allocation for each turn.
func Answer(s *projection.State, now time.Time) []rules.Allocation {
	var allocations []rules.Allocation
	search := search{state: s, now: now}
	search.pair.Env.Now = now
	for _, turn := range s.Turns() {
		allocations = append(allocations, rules.Allocation{Job: turn.Job.ID, Turn: turn.Seq, Nodes: search.improve(turn)})
	}
	return allocations
}

type search struct {
	state *projection.State
	now   time.Time
	pair  match.Pair
	// closed has the slots that are reserved, or that an earlier gang moves to.
	closed map[*projection.Slot]bool
}

// offer is the nodes that one host has room for.
type offer struct {
	group string
	nodes int
	slots []slotOffer
}

type slotOffer struct {
	slot  *projection.Slot
	nodes int
}

// improve returns better slots than the turn's, or nil.
func (s *search) improve(turn *projection.Turn) []rules.Placement {
	part := turn.Queue.Part(0)
	// A rank has chosen the room already, unlike parts were fitted around each other, and other hosts may take other limits.
	if turn.Queue.PartCount() > 1 || part.Profile.Rank != nil || turn.Queue.LimitsByHost || s.pair.Env.Steps > maxSteps {
		return nil
	}
	own := s.roomOf(turn)
	if len(own) == 1 {
		return nil
	}
	wanted, offers := part.Nodes, s.offers(turn)
	var best []offer
	if !turn.Queue.OneGroup {
		best = fewestHosts(offers, wanted)
	}
	for _, group := range byGroup(offers) {
		if hosts := fewestHosts(group, wanted); hosts != nil && (best == nil || better(hosts, best)) {
			best = hosts
		}
	}
	if best == nil || !better(best, own) {
		return nil
	}
	return s.take(best, wanted)
}

// better orders two choices of hosts: the fewest, and then all in one group.
func better(a, b []offer) bool {
	return len(a) < len(b) || len(a) == len(b) && inOneGroup(a) && !inOneGroup(b)
}

func inOneGroup(hosts []offer) bool {
	return !slices.ContainsFunc(hosts, func(o offer) bool { return o.group == "" || o.group != hosts[0].group })
}

// fewestHosts takes offers, which are largest first, and for the last nodes the
// smallest that will do. It returns nil if they are too few.
func fewestHosts(offers []offer, wanted int) []offer {
	for i, o := range offers {
		if o.nodes < wanted {
			wanted -= o.nodes
			continue
		}
		for _, smaller := range offers[i:] {
			if smaller.nodes >= wanted && smaller.nodes < o.nodes {
				o = smaller
			}
		}
		return append(slices.Clone(offers[:i]), o)
	}
	return nil
}

// byGroup splits the offers that are in a group, and keeps their order.
func byGroup(offers []offer) (groups [][]offer) {
	places := map[string]int{}
	for _, o := range offers {
		if o.group == "" {
			continue
		}
		if _, known := places[o.group]; !known {
			places[o.group], groups = len(groups), append(groups, nil)
		}
		groups[places[o.group]] = append(groups[places[o.group]], o)
	}
	return groups
}

// roomOf returns the hosts of a turn's room, without their slots.
func (s *search) roomOf(turn *projection.Turn) (hosts []offer) {
	seen := map[events.HostName]bool{}
	for _, room := range turn.Slots {
		if !seen[room.Host] {
			seen[room.Host], hosts = true, append(hosts, offer{group: s.state.Host(room.Host).Class.Group})
		}
	}
	return hosts
}

// offers returns the hosts that have room for a node of the gang, largest first.
func (s *search) offers(turn *projection.Turn) (offers []offer) {
	if s.closed == nil {
		s.closeReserved()
	}
	own := map[*projection.Slot]events.ReservedSlot{}
	for _, room := range turn.Slots {
		own[s.state.Slot(room.Host, room.Slot)] = room
	}
	for _, h := range s.state.Hosts() {
		// The turn knows nothing of what a host advertised later.
		if h.Advertised > turn.Seq {
			continue
		}
		o := offer{group: h.Class.Group}
		for _, slot := range h.Slots {
			if n := s.nodesOn(slot, turn.Queue, own[slot]); n > 0 {
				o.nodes, o.slots = o.nodes+n, append(o.slots, slotOffer{slot, n})
			}
		}
		if o.nodes > 0 {
			offers = append(offers, o)
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(b.nodes, a.nodes) })
	return offers
}

// nodesOn counts the nodes that a slot takes, on its part of the gang's room and on what is free.
func (s *search) nodesOn(slot *projection.Slot, q *projection.Queue, own events.ReservedSlot) int {
	s.pair.Env.Steps++
	part, free := q.Part(0), match.Available(slot, s.now)
	room := free.Plus(own.Resources)
	nodes := match.NodesThatFit(slot, room, part.Request)
	// As with best fit, a job keeps off free GPUs and the like that it does not ask for.
	wasteful := !part.Request.Scarce().Covers(free.Scarce())
	if nodes <= own.Nodes || s.closed[slot] || slot.Host.Window != nil || wasteful || s.pair.Env.Steps > maxSteps {
		return own.Nodes
	}
	s.pair.Slot, s.pair.Job = projection.SlotAd{Slot: slot, Free: room}, part.Profile.Ad
	if !slot.Class.Suits(q.Needs) || !s.pair.Wants(part.Profile.Requirements) || !s.pair.Starts() {
		return own.Nodes
	}
	suitable, enough := s.pair.GPUs(part.Profile)
	if !enough {
		return own.Nodes
	}
	return match.NodesThatFit(slot, match.Narrow(slot, room, suitable&(slot.FreeGPUs()|slot.GPUSetOf(own.GPUIDs))), part.Request)
}

func (s *search) closeReserved() {
	s.closed = map[*projection.Slot]bool{}
	for _, r := range s.state.Reservations() {
		if s.now.Before(r.Expires) {
			for _, reserved := range r.Slots {
				s.closed[s.state.Slot(reserved.Host, reserved.Slot)] = true
			}
		}
	}
}

func (s *search) take(hosts []offer, wanted int) (nodes []rules.Placement) {
	for _, h := range hosts {
		for _, o := range h.slots {
			for range min(o.nodes, wanted-len(nodes)) {
				nodes, s.closed[o.slot] = append(nodes, rules.Placement{Host: o.slot.Host.Name, Slot: o.slot.Number}), true
			}
		}
	}
	return nodes
}
