package projection

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/gpuad"
)

// GPUSet is some of one slot's GPUs: a bit for each of [Slot.GPUs]. It is empty
// on a slot that does not [Slot.ChoosesGPUs].
type GPUSet uint64

// AnyGPU has all the GPUs of any slot.
const AnyGPU = ^GPUSet(0)

// Len counts them.
func (set GPUSet) Len() int { return bits.OnesCount64(uint64(set)) }

// First returns the n least capable, or all if there are fewer.
func (set GPUSet) First(n int) GPUSet {
	rest := set
	for ; n > 0 && rest != 0; n-- {
		rest &= rest - 1
	}
	return set &^ rest
}

// GPU is one of a slot's GPUs, and the ad that require_gpus reads of it.
type GPU struct {
	events.GPU
	Ad *classad.Ad
}

// describeGPUs puts the least capable first. Jobs take them in that order, which leaves the best to those that need them.
func (slot *Slot) describeGPUs(ad *events.SlotAd) {
	const most = 64
	slot.GPUs, slot.gpuList, slot.AllGPUs = nil, nil, 0
	gpus := gpuad.Of(ad, ad.GPUIDs)
	if len(gpus) == 0 {
		return
	}
	for _, gpu := range gpus {
		slot.GPUs = append(slot.GPUs, GPU{gpu, gpuad.Ad(&gpu)})
	}
	slot.gpuList = gpuad.List(gpus)
	slices.SortStableFunc(slot.GPUs, func(a, b GPU) int {
		return cmp.Or(cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.Capability, b.Capability))
	})
	if n := len(ad.GPUIDs); ad.Partitionable && n > 1 && n <= most && len(slices.Compact(slices.Sorted(slices.Values(ad.GPUIDs)))) == n {
		slot.AllGPUs = AnyGPU.First(n)
	}
}

// ChoosesGPUs reports whether the planner says which of the slot's GPUs a job
// gets. Elsewhere a job may get any, or gets all.
func (slot *Slot) ChoosesGPUs() bool { return slot.AllGPUs != 0 }

// GPUSetOf returns the set with some ids.
func (slot *Slot) GPUSetOf(ids []string) (set GPUSet) {
	if len(ids) == 0 || !slot.ChoosesGPUs() {
		return 0
	}
	for i := range slot.GPUs {
		if slices.Contains(ids, slot.GPUs[i].ID) {
			set |= 1 << i
		}
	}
	return set
}

// GPUIDsOf undoes [Slot.GPUSetOf].
func (slot *Slot) GPUIDsOf(set GPUSet) (ids []string) {
	for ; set != 0; set &= set - 1 {
		ids = append(ids, slot.GPUs[bits.TrailingZeros64(uint64(set))].ID)
	}
	return ids
}

// FreeGPUs returns those of [Slot.Free].
func (slot *Slot) FreeGPUs() GPUSet {
	free := slot.AllGPUs &^ slot.gpusSetAside
	if free == 0 || slot.Used.GPUs == 0 {
		return free
	}
	for _, c := range slot.Claims {
		if c.Job != nil {
			free &^= slot.GPUSetOf(c.GPUIDs)
		}
	}
	return free
}

// Suitable returns the slot's GPUs that a job may be given, and reports whether
// they are enough for one of its nodes. env counts the work.
func (slot *Slot) Suitable(p *Profile, env *classad.Env) (set GPUSet, enough bool) {
	if p.RequireGPUs == nil {
		return AnyGPU, true
	}
	n, scope := 0, gpuScope{job: p.Ad}
	// It has no clock, so that an answer holds for as long as the slot's ad does.
	own := classad.Env{My: &scope, Target: &scope}
	for i := range slot.GPUs {
		if scope.gpu = slot.GPUs[i].Ad; p.RequireGPUs.Eval(&own).IsTrue() {
			n, set = n+1, set|1<<i
		}
	}
	env.Steps += own.Steps
	if !slot.ChoosesGPUs() {
		return AnyGPU, n >= p.gpus && n == len(slot.GPUs)
	}
	return set, n >= p.gpus
}

// gpuScope is both MY and TARGET to require_gpus, since files write either before a property or an attribute of the job.
type gpuScope struct{ gpu, job *classad.Ad }

// Lookup implements [classad.Scope].
func (s *gpuScope) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	if gpuad.IsProperty(name) {
		return s.gpu.Lookup(name)
	}
	return s.job.Lookup(name)
}

// ofGPUs follows require_gpus and the bounds beside it.
func (r *reach) ofGPUs(text events.Expression) {
	for _, bound := range gpuBounds {
		r.name(classad.Fold(bound.attribute))
	}
	r.texts(text)
}

var gpuBounds = [...]struct{ attribute, test string }{
	{events.GPUsMinCapability, "Capability >= "}, {events.GPUsMaxCapability, "Capability <= "}, {events.GPUsMinMemory, "GlobalMemoryMb >= "},
	{events.GPUsMinRuntime, "MaxSupportedVersion >= "}, {events.CUDAVersion, "MaxSupportedVersion >= "},
}

// gpuRequirement joins require_gpus and the bounds of the gpus_* commands.
func gpuRequirement(job *JobAd) events.Expression {
	if job.spec.RequestGPUs == 0 || job.spec.Universe == events.Local {
		return ""
	}
	text := job.spec.RequireGPUs
	bounds := ""
	for _, bound := range gpuBounds {
		// One that gives no number is met by no GPU, and why shows it.
		if _, _, given := job.Lookup(classad.Fold(bound.attribute)); given {
			bounds += " && " + bound.test + job.Eval(events.Expression(bound.attribute)).String()
		}
	}
	switch {
	case bounds == "":
		return text
	case text == "":
		return events.Expression(bounds[len(" && "):])
	}
	return "(" + text + "\n)" + events.Expression(bounds)
}
