package projection

import (
	"fmt"
	"slices"

	"github.com/roost-sched/roost/events"
)

// Turn is room that is set aside for a gang, until the dedicated scheduler has
// said which slots it gets. Meanwhile the gang is out of its queue, and the room
// and the gang's limits count as taken.
//
// The turn is over when the gang is matched. The gang goes back to its queue if
// the turn is withdrawn, or if the job, a host of its room or the pool's settings change.
type Turn struct {
	*events.ReservationMade
	// Seq is the event that gave it.
	Seq events.Seq
	Job *Job
	// Queue is the one that the gang left, and says what it needs.
	Queue *Queue
	// Uses are the limits that it takes in that room.
	Uses []LimitUse
}

// Turns returns the gangs' turns, oldest first.
func (s *State) Turns() []*Turn { return s.turns }

// Slot returns a slot by its number, or nil.
func (s *State) Slot(host events.HostName, number int) *Slot {
	if h := s.hostsByName[host]; h != nil && number >= 1 && number <= len(h.Slots) {
		return h.Slots[number-1]
	}
	return nil
}

// beginTurn returns the queue that the gang has left, or nil if it was in none.
func (s *State) beginTurn(e *events.ReservationMade, seq events.Seq) (*Queue, error) {
	waiting := s.Job(e.Job)
	if waiting == nil || waiting.Queue == nil {
		return nil, nil
	}
	if slices.ContainsFunc(e.Slots, func(room events.ReservedSlot) bool { return s.Slot(room.Host, room.Slot) == nil }) {
		return nil, fmt.Errorf("the turn of job %s is on a slot that is not in the pool", e.Job)
	}
	q := waiting.Queue
	j, err := s.carve(e.Job, 1)
	if err != nil {
		return nil, err
	}
	turn := &Turn{ReservationMade: e, Seq: seq, Job: j, Queue: q, Uses: q.Limits}
	if q.LimitsByHost {
		turn.Uses = limitUses(e.Limits)
	}
	j.ownFiling().turn, j.Spec = turn, j.Spec.unpacked()
	s.turns = append(s.turns, turn)
	s.setAside(turn, 1)
	s.file(j)
	return q, nil
}

func (s *State) endTurn(t *Turn) {
	s.setAside(t, -1)
	s.turns = without(s.turns, t)
}

// setAside counts a turn in, with a sign of 1, or out, with -1.
func (s *State) setAside(t *Turn, sign int) {
	s.useLimits(t.Uses, Millionths(sign))
	owner := s.owner(t.Queue.Owner)
	for _, room := range t.Slots {
		slot, amount := s.Slot(room.Host, room.Slot), room.Resources.Times(sign)
		slot.SetAside, slot.gpusSetAside = slot.SetAside.Plus(amount), slot.gpusSetAside^slot.GPUSetOf(room.GPUIDs)
		owner.CPUs, owner.GPUs = owner.CPUs+amount.CPUs, owner.GPUs+amount.GPUs
		t.Queue.Account.SetAside += Millionths(sign*room.Nodes) * s.Weigh(oneOf(room))
		s.touchSlot(slot)
	}
}

// oneOf returns the resources of one of the nodes that some room is for.
func oneOf(room events.ReservedSlot) (node events.Resources) {
	for name, amount := range room.Resources.All() {
		node = node.With(name, amount/int64(max(room.Nodes, 1)))
	}
	return node
}

// withdrawTurnOf puts a gang that has its turn back in its queue.
func (s *State) withdrawTurnOf(id events.JobID) {
	if len(s.turns) == 0 {
		return
	}
	if j := s.Job(id); j != nil && j.Turn() != nil {
		s.unfile(j)
		s.file(j)
	}
}

// withdrawTurns withdraws those on a host, or for nil all. With quotas a change
// to any host withdraws all, since a quota may be a part of the pool.
func (s *State) withdrawTurns(h *Host) {
	for _, t := range slices.Clone(s.turns) {
		if h == nil || s.HasQuotas() || slices.ContainsFunc(t.Slots, func(room events.ReservedSlot) bool { return room.Host == h.Name }) {
			s.withdrawTurnOf(t.Job.ID)
		}
	}
}
