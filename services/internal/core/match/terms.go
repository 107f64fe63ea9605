package match

import (
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// GPUs returns those of the slot's GPUs that the job may be given, and reports whether they are enough for a node.
func (p *Pair) GPUs(job *projection.Profile) (projection.GPUSet, bool) {
	p.Slot.ReadSlot = p.Slot.ReadSlot || job.RequireGPUs != nil
	return p.Slot.Slot.Suitable(job, &p.Env)
}

// Limits returns what concurrency_limits_expr has the job take on the slot. It
// reports false if that gives neither a list of limits nor undefined, which is none.
func (p *Pair) Limits(job *projection.Profile) ([]projection.LimitUse, bool) {
	// A parse costs about this many steps a byte.
	const longest, stepsPerByte = 1024, 4
	if job.Limits == nil {
		return nil, true
	}
	value := p.OfJob(job.Limits)
	text, isText := value.Text()
	if !isText || len(text) > longest {
		return nil, value.Kind() == classad.KindUndefined
	}
	p.Env.Steps += stepsPerByte * len(text)
	var spec events.JobSpec
	if submitfile.SetAttribute(&spec, "ConcurrencyLimits", value) != nil {
		return nil, false
	}
	return projection.LimitUses(spec.ConcurrencyLimits), true
}

// Narrow returns some room on a slot with no more GPUs than a set has.
func Narrow(sl *projection.Slot, room events.Resources, gpus projection.GPUSet) events.Resources {
	if sl.ChoosesGPUs() {
		room.GPUs = min(room.GPUs, gpus.Len())
	}
	return room
}
