package rules

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// start matches every node of a job whose placement has been checked.
func (tx *Tx) start(actor events.Actor, start *Start, q *projection.Queue) {
	waiting, node := tx.State.Job(start.Job), 0
	for _, part := range q.Parts() {
		for range part.Nodes {
			place := start.Nodes[node]
			match := &events.SlotMatched{
				ClaimRef: events.ClaimRef{Job: start.Job, Claim: tx.State.LastClaim + 1, Host: place.Host, Node: node},
				Slot:     place.Slot, Nodes: len(start.Nodes),
			}
			if node == 0 {
				match.Limits = amounts(start.limits(q))
			}
			if place.Slot > 0 {
				tx.claimOn(tx.State.Host(place.Host).Slots[place.Slot-1], part.Request, start.gpusOf(node), waiting, match)
			}
			tx.emit(actor, match)
			node++
		}
	}
	tx.activate(tx.State.Job(start.Job))
}

func amounts(uses []projection.LimitUse) map[events.LimitName]events.Amount {
	if len(uses) == 0 {
		return nil
	}
	amounts := make(map[events.LimitName]events.Amount, len(uses))
	for _, use := range uses {
		amounts[use.Name] = use.Amount.Amount()
	}
	return amounts
}

// claimOn fills in the claim of a match: an unused one that the job may have,
// or else a new one, for which it releases those that are in the way.
func (tx *Tx) claimOn(slot *projection.Slot, request events.Resources, gpus projection.GPUSet, j *projection.Job, match *events.SlotMatched) {
	match.Resources = slot.Takes(request)
	for _, c := range slot.Claims {
		if tx.reusable(c, j, match.Resources) && gpus&^slot.GPUSetOf(c.GPUIDs) == 0 {
			match.Claim, match.Piece, match.Reused = c.ID, c.Piece, true
			giveDevices(match, c.Devices(), nil, slot.GPUIDsOf(gpus))
			return
		}
	}
	if gpus != 0 {
		tx.releaseHolders(slot, gpus)
	}
	tx.makeRoom(slot, match.Resources)
	if slot.Partitionable {
		match.Piece = freePiece(slot)
	}
	giveDevices(match, slot.Devices(), slot.Claims, slot.GPUIDsOf(gpus))
}

func (tx *Tx) reusable(c *projection.Claim, j *projection.Job, resources events.Resources) bool {
	worklife := tx.State.Config.ClaimWorklife
	return c.Phase == projection.Unused && c.Owner == j.Origin.Owner && c.Resources.Covers(resources) && !c.Orphaned() &&
		(worklife < 0 || tx.now.Sub(c.MadeAt) < worklife.Duration()) &&
		!needsOffer(j.Spec.Get())
}

// needsOffer reports whether an agent has work to do when it accepts the job:
// it makes a job's token then, and empties the files that a gang's nodes share.
func needsOffer(spec *events.JobSpec) bool { return spec.APIAccess || spec.Universe == events.Parallel }

func (tx *Tx) makeRoom(slot *projection.Slot, resources events.Resources) {
	if len(tx.State.UnusedClaims()) == 0 {
		return
	}
	free := slot.Total.Minus(slot.Used)
	for _, c := range slot.Claims {
		if c.Phase == projection.Unused {
			free = free.Minus(c.Resources)
		}
	}
	for i := 0; i < len(slot.Claims) && !free.Covers(resources); {
		if c := slot.Claims[i]; c.Phase == projection.Unused {
			free = free.Plus(c.Resources)
			tx.releaseClaim(c)
		} else {
			i++
		}
	}
}

// freePiece returns the lowest number that no piece of the slot has.
func freePiece(slot *projection.Slot) int {
	taken := make([]bool, len(slot.Claims)+2)
	for _, c := range slot.Claims {
		if c.Piece < len(taken) {
			taken[c.Piece] = true
		}
	}
	return 1 + slices.Index(taken[1:], false)
}

// giveDevices picks, for each resource that has ids, the first that none of some claims has.
// The GPUs may have been chosen already.
func giveDevices(match *events.SlotMatched, from events.Devices, others []*projection.Claim, gpus []string) {
	if len(from) == 0 {
		return
	}
	given := events.Devices{}
	for name, all := range from {
		n := match.Resources.Amount(name)
		if n == 0 {
			continue
		}
		ids := slices.Clone(all)
		for _, c := range others {
			for _, id := range c.Devices()[name] {
				if at := slices.Index(ids, id); at >= 0 {
					ids = slices.Delete(ids, at, at+1)
				}
			}
		}
		// A host may have changed a count into a list while jobs held some of it.
		given[name] = ids[:min(int(n), len(ids))]
	}
	if gpus != nil {
		given[events.ResourceGPUs] = gpus
	}
	match.GPUIDs, match.Devices = given.Split()
}

func (tx *Tx) releaseClaim(c *projection.Claim) {
	tx.emit(events.ActorController, &events.ClaimReleased{ClaimRef: c.Ref()})
}

func (tx *Tx) releaseUnused(h *projection.Host) {
	for _, c := range slices.Clone(h.Claims) {
		if c.Phase == projection.Unused {
			tx.releaseClaim(c)
		}
	}
}

// ReleaseUnused releases the claims that have had no job for UNUSED_CLAIM_TIMEOUT.
// Call it after the policy has had its chance to reuse them. It returns when
// the next one is due, or zero.
func (tx *Tx) ReleaseUnused() time.Time {
	for unused := tx.State.UnusedClaims(); len(unused) > 0; unused = tx.State.UnusedClaims() {
		if due := unused[0].Since.Add(tx.State.Config.UnusedClaimTimeout.Duration()); due.After(tx.now) {
			return due
		}
		tx.releaseClaim(unused[0])
	}
	return time.Time{}
}
