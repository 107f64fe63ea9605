// Package gpuad gives GPUs' properties their names in ClassAds, which are HTCondor's where it has one.
package gpuad

import (
	"iter"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Available is the attribute of a slot that lists its GPUs' ads.
const Available = "AvailableGPUs"

type property struct {
	name string
	// get gives undefined where the property is not known.
	get func(*events.GPU) classad.Value
}

var properties = [...]property{
	{"Id", func(g *events.GPU) classad.Value { return text(g.ID) }},
	{"Vendor", func(g *events.GPU) classad.Value { return text(string(g.Vendor)) }},
	{"DeviceName", func(g *events.GPU) classad.Value { return text(g.Name) }},
	{"GlobalMemoryMb", func(g *events.GPU) classad.Value { return known(g.Memory > 0, classad.Int(int64(g.Memory))) }},
	{"Capability", func(g *events.GPU) classad.Value { return known(g.Capability > 0, classad.Real(g.Capability)) }},
	{"MaxSupportedVersion", func(g *events.GPU) classad.Value { return known(g.CUDA > 0, classad.Int(int64(g.CUDA))) }},
	{"DriverVersion", func(g *events.GPU) classad.Value {
		return known(g.CUDA > 0, classad.Real(float64(g.CUDA/1000*10+g.CUDA%1000/10)/10))
	}},
	{"ECCEnabled", func(g *events.GPU) classad.Value { return known(g.ECC != nil, classad.Bool(g.ECC != nil && *g.ECC)) }},
	{"DeviceUuid", func(g *events.GPU) classad.Value { return text(strings.TrimPrefix(g.UUID, "GPU-")) }},
	{"DevicePciBusId", func(g *events.GPU) classad.Value { return text(g.Bus) }},
	{"MIGProfile", func(g *events.GPU) classad.Value { return text(g.MIGProfile) }},
	{"GfxTarget", func(g *events.GPU) classad.Value { return text(g.Target) }},
}

func text(s string) classad.Value { return known(s != "", classad.String(s)) }

func known(ok bool, value classad.Value) classad.Value {
	if ok {
		return value
	}
	return classad.Undefined()
}

// Names lists the properties.
func Names() (names []string) {
	for _, p := range properties {
		names = append(names, p.name)
	}
	return names
}

// IsProperty reports whether a GPU can have an attribute.
func IsProperty(name classad.Name) bool {
	return slices.ContainsFunc(properties[:], func(p property) bool { return strings.EqualFold(p.name, string(name)) })
}

// Of returns what a slot's ad says of the GPUs with some ids. That may be no more than the id.
func Of(slot *events.SlotAd, ids []string) (gpus []events.GPU) {
	for _, id := range ids {
		gpu := events.GPU{ID: id}
		if at := slices.IndexFunc(slot.GPUProperties, func(g events.GPU) bool { return g.ID == id }); at >= 0 {
			gpu = slot.GPUProperties[at]
		}
		gpus = append(gpus, gpu)
	}
	return gpus
}

// Ad returns a GPU's properties.
func Ad(gpu *events.GPU) *classad.Ad {
	ad := new(classad.Ad)
	for _, p := range properties {
		if value := p.get(gpu); value.Kind() != classad.KindUndefined {
			ad.SetValue(p.name, value)
		}
	}
	return ad
}

// List returns the expression of [Available].
func List(gpus []events.GPU) *classad.Expr {
	ads := make([]string, len(gpus))
	for i := range gpus {
		ads[i] = Ad(&gpus[i]).String()
	}
	list, err := classad.Parse("{" + strings.Join(ads, ", ") + "}")
	if err != nil {
		return classad.Literal(classad.Error())
	}
	return list
}

// Common yields the attributes of a slot with some GPUs: GPUs_Capability and the
// like for each property in which they agree, and for NVIDIA's also CUDACapability.
func Common(gpus []events.GPU) iter.Seq2[string, classad.Value] {
	return func(yield func(string, classad.Value) bool) {
		if len(gpus) == 0 {
			return
		}
		cuda := !slices.ContainsFunc(gpus, func(g events.GPU) bool { return g.Vendor != events.NVIDIA })
		for _, p := range properties {
			value := p.get(&gpus[0])
			// What names one GPU would make each slot a class of its own.
			if p.name == "Id" || p.name == "DeviceUuid" || p.name == "DevicePciBusId" || value.Kind() == classad.KindUndefined ||
				slices.ContainsFunc(gpus, func(g events.GPU) bool { return p.get(&g) != value }) {
				continue
			}
			if !yield("GPUs_"+p.name, value) || cuda && p.name != "Vendor" && !yield("CUDA"+p.name, value) {
				return
			}
		}
	}
}
