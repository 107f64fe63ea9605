package rules

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// turnLength is how long room stays set aside for an allocation that does not come.
const turnLength = 10 * time.Second

// Allocation is the dedicated scheduler's answer to a gang's turn.
type Allocation struct {
	Job events.JobID `json:"job"`
	// Turn is the event that gave the turn.
	Turn events.Seq `json:"turn"`
	// Nodes has a slot for each node. Without any, or if they have been taken
	// meanwhile, the gang gets the room that was set aside.
	Nodes []Placement `json:"nodes,omitempty"`
}

// giveTurn sets room aside for a gang whose placement has been checked.
func (tx *Tx) giveTurn(start *Start, q *projection.Queue) {
	turn := &events.ReservationMade{
		Job: start.Job, Start: tx.now, Since: tx.now, Due: tx.now, Expires: tx.now.Add(turnLength),
		Limits: amounts(start.limits(q)), Strict: true, Turn: true,
	}
	nodes := start.Nodes
	for _, part := range q.Parts() {
		for i, place := range nodes[:part.Nodes] {
			if i == 0 || place != nodes[i-1] {
				turn.Slots = append(turn.Slots, events.ReservedSlot{Host: place.Host, Slot: place.Slot})
			}
			room := &turn.Slots[len(turn.Slots)-1]
			slot := tx.State.Slot(place.Host, place.Slot)
			room.Nodes, room.Resources = room.Nodes+1, room.Resources.Plus(slot.Takes(part.Request))
			room.GPUIDs = append(room.GPUIDs, slot.GPUIDsOf(start.gpusOf(len(start.Nodes)-len(nodes)+i))...)
		}
		nodes = nodes[part.Nodes:]
	}
	tx.emit(events.ActorMatchmaker, turn)
}

// allocate passes over an allocation that comes too late or again, and so needs
// no second try: each turn that it answers is over afterwards.
func (tx *Tx) allocate(allocations []Allocation) {
	for _, a := range allocations {
		j := tx.State.Job(a.Job)
		if j == nil || j.Turn() == nil || j.Turn().Seq != a.Turn {
			continue
		}
		turn, nodes := j.Turn(), a.Nodes
		var start *Start
		if len(nodes) > 0 && tx.mayHave(turn, nodes) && !tx.takesReserved(turn, nodes) && !tx.takesMore(turn, nodes) {
			start = tx.startOn(turn, nodes)
		}
		if start == nil && tx.mayHave(turn, roomOf(turn)) {
			start = tx.startOn(turn, roomOf(turn))
		}
		if start == nil {
			// A limit has shrunk since.
			tx.withdraw(turn)
			continue
		}
		tx.start(events.ActorDedicated, start, turn.Queue)
	}
}

func roomOf(turn *projection.Turn) []Placement {
	nodes := make([]Placement, 0, turn.Queue.Nodes())
	for _, room := range turn.Slots {
		for range room.Nodes {
			nodes = append(nodes, Placement{room.Host, room.Slot})
		}
	}
	return nodes
}

// mayHave reports whether a gang fits some slots, once it gives up its turn.
func (tx *Tx) mayHave(turn *projection.Turn, nodes []Placement) bool {
	check := proposalCheck{tx: tx, basis: turn.Seq, slots: map[*projection.Slot]events.Resources{}}
	for _, room := range turn.Slots {
		slot := tx.State.Slot(room.Host, room.Slot)
		check.slots[slot] = check.slots[slot].Minus(room.Resources)
	}
	for _, use := range turn.Uses {
		if size, limited := tx.State.LimitSize(use.Name); limited && tx.State.LimitInUse(use.Name) > size {
			return false
		}
	}
	return check.nodes(&Start{Job: turn.Job.ID, Nodes: nodes}, turn.Queue) == nil
}

// takesMore reports whether some slots, being static, would give a gang more
// than its room does, which its ceilings and quotas may not allow.
func (tx *Tx) takesMore(turn *projection.Turn, nodes []Placement) bool {
	var room events.Resources
	for _, slot := range turn.Slots {
		room = room.Plus(slot.Resources)
	}
	for _, part := range turn.Queue.Parts() {
		for _, place := range nodes[:part.Nodes] {
			room = room.Minus(tx.State.Slot(place.Host, place.Slot).Takes(part.Request))
		}
		nodes = nodes[part.Nodes:]
	}
	config := &tx.State.Config
	return room.CPUs < 0 || room.GPUs < 0 || config.SlotWeight != "" && !room.Covers(events.Resources{})
}

// takesReserved reports whether a gang would have more nodes than its turn gives
// it on a slot that another job has reserved.
func (tx *Tx) takesReserved(turn *projection.Turn, nodes []Placement) bool {
	more := map[Placement]int{}
	for _, place := range nodes {
		more[place]++
	}
	for _, room := range turn.Slots {
		more[Placement{room.Host, room.Slot}] -= room.Nodes
	}
	return slices.ContainsFunc(tx.State.Reservations(), func(r *events.ReservationMade) bool {
		return tx.now.Before(r.Expires) && slices.ContainsFunc(r.Slots, func(s events.ReservedSlot) bool { return more[Placement{s.Host, s.Slot}] > 0 })
	})
}

func (tx *Tx) withdraw(turn *projection.Turn) {
	tx.emit(events.ActorMatchmaker, &events.ReservationEnded{Job: turn.Job.ID})
}

// WithdrawTurns puts every gang that waits for its allocation back in its queue.
func (tx *Tx) WithdrawTurns() {
	for len(tx.State.Turns()) > 0 {
		tx.withdraw(tx.State.Turns()[0])
	}
	tx.holdFaulty()
}
