package condor

import (
	"cmp"
	"fmt"

	"github.com/roost-sched/roost/api/classad"
)

// hasGPUs selects the slots that condor_status -gpus shows.
const hasGPUs = "GPUs > 0 || PartitionableSlot =?= true && TotalSlotGPUs > 0"

// gpuProperty shows each value that the GPUs of some slots have.
func gpuProperty(slots []*ad, name string, show func(classad.Value) string) string {
	var shown []string
	add := func(value classad.Value) (known bool) {
		if known = value.Kind() != classad.KindUndefined; known {
			shown = append(shown, show(value))
		}
		return known
	}
	for _, a := range slots {
		if add(a.value("GPUs_" + name)) {
			continue
		}
		devices, _ := a.value("AvailableGPUs").Items()
		for _, device := range devices {
			if own, err := classad.ParseAd(device.String()); err == nil {
				if expr, ok := own.Get(name); ok {
					add(expr.Eval(&classad.Env{My: own}))
				}
			}
		}
	}
	return cmp.Or(distinct(shown), "_")
}

func gpuNames(slots ...*ad) string {
	return gpuProperty(slots, "DeviceName", func(value classad.Value) string { text, _ := value.Text(); return text })
}

func gpuMemory(slots ...*ad) string {
	return gpuProperty(slots, "GlobalMemoryMb", func(value classad.Value) string {
		megabytes, _ := value.Number()
		return fmt.Sprintf("%.1f GB", megabytes/1024)
	})
}

func gpuCapability(slots ...*ad) string {
	return gpuProperty(slots, "Capability", classad.Value.String)
}

func (a *ad) gpuKind() string {
	return fmt.Sprintf("Capability %s, %s, %s", gpuCapability(a), gpuMemory(a), gpuNames(a))
}

func (s *status) printGPUs(slots []*ad) {
	user := func(a *ad) string { return cmp.Or(a.cell("RemoteUser"), "_") }
	names, users := widest(slots, 4, func(a *ad) string { return a.cell("Name") }), widest(slots, 4, user)
	memory := widest(slots, 10, func(a *ad) string { return gpuMemory(a) })
	s.sayf("%-*s ST %-*s GPUs %-*s GPU-Name", names, "Name", users, "User", memory, "GPU-Memory")
	s.sayf("")
	for _, a := range slots {
		s.sayf("%-*s %s %-*s %4d %-*s %s", names, a.cell("Name"), a.stateCode(), users, user(a), a.integer("GPUs"), memory, gpuMemory(a), gpuNames(a))
	}
}

func (s *status) printMachineGPUs(machines []*machine) {
	s.machineLines(machines, 7, "Slots FreGPU TotGPUs Capability GPUsMemory DeviceNames", func(m *machine) string {
		slots := m.slots()
		return fmt.Sprintf("%4d %7d %4d %13s %10s %s", len(slots), m.free("GPUs"), m.total("GPUs"), gpuCapability(slots...), gpuMemory(slots...), gpuNames(slots...))
	})
}
