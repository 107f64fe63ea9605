// Package match says whether a job and a slot suit each other, and how many of
// the job's nodes the slot has room for. The planner, the allocation and why all
// ask it. It is pure.
package match

import (
	"math"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Pair is a job and a slot as each other's expressions see them.
type Pair struct {
	// Slot says afterwards what was read of it.
	Slot projection.SlotAd
	Job  classad.Scope
	Env  classad.Env
}

// OfJob evaluates one of the job's expressions.
func (p *Pair) OfJob(expr *classad.Expr) classad.Value {
	p.Env.My, p.Env.Target = p.Job, &p.Slot
	return expr.Eval(&p.Env)
}

// OfSlot evaluates one of the slot's expressions.
func (p *Pair) OfSlot(expr *classad.Expr) classad.Value {
	p.Env.My, p.Env.Target = &p.Slot, p.Job
	return expr.Eval(&p.Env)
}

// Wants reports whether requirements of the job's, if any, are met.
func (p *Pair) Wants(requirements *classad.Expr) bool {
	return requirements == nil || p.OfJob(requirements).IsTrue()
}

// Starts reports whether the slot's START takes the job.
func (p *Pair) Starts() bool {
	start := p.Slot.Slot.Class.Start
	return start == nil || p.OfSlot(start).IsTrue()
}

// Number reads a rank or a length of time. What is no number counts as 0.
func Number(value classad.Value) float64 {
	if n, ok := value.Number(); ok && !math.IsNaN(n) {
		return n
	}
	return 0
}

// Available returns what a slot offers a new job at a time.
func Available(sl *projection.Slot, now time.Time) events.Resources {
	if !sl.Host.Open() || now.Before(sl.RefusedUntil) {
		return events.Resources{}
	}
	return sl.Free()
}

// NodesThatFit returns how many nodes of a request some room on a slot takes.
func NodesThatFit(sl *projection.Slot, room, request events.Resources) int {
	switch {
	case sl.Partitionable:
		return room.Fits(request)
	case room.Covers(request) && room.Covers(sl.Total):
		return 1
	default:
		return 0
	}
}
