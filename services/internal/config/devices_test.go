package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestListsOfIDs(t *testing.T) {
	const text = "MACHINE_RESOURCE_Tape = \"t1, t2, t3\"\nOFFLINE_MACHINE_RESOURCE_TAPE = t1\n" +
		"ENVIRONMENT_FOR_AssignedTape = TAPES DRIVES=/t/st/\nENVIRONMENT_VALUE_FOR_UnAssignedTape = none"
	host := mustHost(t, text, testMachine())
	slot := host.Ad.Slots[0]
	wantSame(t, fmt.Sprint(slot.Amount("tape"), slot.Devices, mustLoad(t, text).Warnings()), "2 map[tape:[t2 t3]] []")
	wantSame(t, host.DeviceVariables.For(slot.Devices), map[string]string{"_CONDOR_AssignedTape": "t2,t3", "TAPES": "t2,t3", "DRIVES": "st2,st3"})
	wantSame(t, host.DeviceVariables.For(nil), map[string]string{"TAPES": "none", "DRIVES": "none"})
	for text, want := range map[string]string{
		"MACHINE_RESOURCE_tape = t1\nOFFLINE_MACHINE_RESOURCE_tape = t9":   ":2: OFFLINE_MACHINE_RESOURCE_tape: t9 is not among the ids",
		"MACHINE_RESOURCE_tape = t1\nENVIRONMENT_FOR_Assignedtape = A=/(/": ":2: ENVIRONMENT_FOR_Assignedtape: \"A=/(/\" is neither",
	} {
		if _, err := mustLoad(t, text).Host(testMachine()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestSlotsDescribeTheirGPUs(t *testing.T) {
	m := testMachine()
	m.GPUs = []string{"GPU-0", "GPU-1", "GPU-2"}
	m.DescribeGPU = func(id string) (events.GPU, bool) {
		id = "GPU-" + strings.TrimPrefix(id, "GPU-")
		return events.GPU{ID: id, Vendor: events.NVIDIA, Name: "Card " + id, Capability: 8}, true
	}
	slot := mustHost(t, "OFFLINE_GPUS = 1\nCUDACapability = 7.0\nSTARTD_ATTRS = CUDACapability", m).Ad.Slots[0]
	wantSame(t, fmt.Sprint(slot.GPUs, slot.GPUIDs, slot.GPUProperties[1].Name), "2 [GPU-0 GPU-2]Card GPU-2")
	wantSame(t, slot.Attributes, attributes{"GPUs_Capability": "8.0", "GPUs_Vendor": `"NVIDIA"`})
}
