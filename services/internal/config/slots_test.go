package config

import (
	"fmt"
	"strings"
	"testing"
)

// layout writes each slot as CPUs/memory/disk, with p if it is partitionable, and its GPUs.
func layout(host Host) string {
	var slots []string
	for _, s := range host.Ad.Slots {
		text := fmt.Sprintf("%d/%d/%d", s.CPUs, s.Memory, s.Disk)
		if s.Partitionable {
			text += "p"
		}
		if s.GPUs > 0 {
			text += fmt.Sprint(s.GPUIDs)
		}
		for name, amount := range s.Custom.All() {
			text += fmt.Sprintf(",%s=%d%v", name, amount, s.Devices[name])
		}
		slots = append(slots, text)
	}
	return strings.Join(slots, " ")
}

func oneType(count int, shares string) string {
	return fmt.Sprintf("NUM_SLOTS_TYPE_1 = %d\nSLOT_TYPE_1 = %s\n", count, shares)
}

func TestSlots(t *testing.T) {
	for text, want := range map[string]string{
		"NUM_CPUS = $(DETECTED_CPUS) * 2\nMEMORY = $(DETECTED_MEMORY) * 0.9\nRESERVED_MEMORY = 400": "16/14000/100000p",
		"MAX_NUM_CPUS = 2\nDISK = 5000\nRESERVED_DISK = 1":                                          "2/16000/3976p",

		"NUM_CPUS = 0":   "8/16000/100000p",
		"NUM_SLOTS = 1":  "8/16000/100000",
		"NUM_SLOTS = 3":  "2/5333/33333 2/5333/33333 2/5333/33333",
		"NUM_SLOTS = 16": strings.Repeat("1/1000/6250 ", 15) + "1/1000/6250",

		oneType(2, "1/4"):                          "2/4000/25000 2/4000/25000",
		oneType(2, "cpus=25%, memory=1/4"):         "2/4000/50000 2/4000/50000",
		oneType(1, "c=1 r=29% d=auto swap=10%"):    "1/4640/100000",
		oneType(1, "CPU = 2, RAM = 2 GB, 10 %"):    "2/2048/10000",
		oneType(1, "mem=1.5G"):                     "8/1536/100000",
		oneType(1, "cpus=1%, disk=50M, gpus=100%"): "1/16000/51200",
		oneType(1, "cpus=$INT($(NUM_CPUS) - 1)"):   "7/16000/100000",

		oneType(1, "cpus=2, memory=1000") + "NUM_SLOTS_TYPE_10 = 2\nSLOT_TYPE_10_PARTITIONABLE = TRUE\nNUM_SLOTS = 1": "2/1000/33333 3/7500/33333p 3/7500/33333p",
		"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 @=end\n cpus = 3\n memory = 10%\n@end":                                     "3/1600/100000",
		oneType(1, "cogs=2, 50%") + "MACHINE_RESOURCE_Cogs = 4":                                                       "4/8000/50000,cogs=2[]",
		"machine_resource_Port = a, b c\nNUM_SLOTS = 2":                                                               "4/8000/50000,port=2[a b] 4/8000/50000,port=1[c]",
		"MACHINE_RESOURCE_NAMES = B\nMACHINE_RESOURCE_a = 1\nMACHINE_RESOURCE_b = 2 * 3":                              "8/16000/100000p,b=6[]",

		"MACHINE_RESOURCE_GPUs = 2":                               "8/16000/100000p[0 1]",
		"MACHINE_RESOURCE_GPUs = CUDA1, CUDA3":                    "8/16000/100000p[CUDA1 CUDA3]",
		"MACHINE_RESOURCE_GPUs = 3\nNUM_SLOTS = 2":                "4/8000/50000[0 1] 4/8000/50000[2]",
		oneType(2, "gpus=1, 25%") + "MACHINE_RESOURCE_GPUs = a b": "2/4000/25000[a] 2/4000/25000[b]",

		"use FEATURE : PartitionableSlot":                                      "8/16000/100000p",
		"NUM_CPUS = 2\nuse feature:StaticSlots":                                "1/8000/50000 1/8000/50000",
		"use FEATURE : StaticSlots(1, 1, 25%), PartitionableSlot(2, c=4, m=8)": "2/4000/25000 4/8/75000p",
	} {
		if got := layout(mustHost(t, text, testMachine())); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestDetectedGPUs(t *testing.T) {
	m := testMachine()
	m.GPUs = []string{"GPU-a", "GPU-b"}
	wantSame(t, layout(mustHost(t, "use FEATURE : GPUs", m)), "8/16000/100000p[GPU-a GPU-b]")
	wantSame(t, layout(mustHost(t, "MACHINE_RESOURCE_GPUs = 1", m)), "8/16000/100000p[GPU-a]")
	wantSame(t, layout(mustHost(t, "MACHINE_RESOURCE_GPUs = 0", m)), "8/16000/100000p")
}

func TestSlotErrors(t *testing.T) {
	for text, want := range map[string]string{
		"NUM_CPUS = 8\nNUM_SLOTS = 9":                        "condor_config:2: NUM_SLOTS: the slots need 9 CPUs, and the host has 8",
		oneType(3, "cpus=1, memory=50%"):                     "condor_config:2: SLOT_TYPE_1: the slots need 24000 MiB of memory, and the host has 16000",
		oneType(1, "100%") + "NUM_SLOTS_TYPE_2 = 1":          "condor_config:3: NUM_SLOTS_TYPE_2: the slots need 9 CPUs",
		oneType(1, "gpus=1"):                                 "the slots need 1 GPUs, and the host has 0",
		oneType(1, "memroy=1"):                               `"memroy=1": unknown resource`,
		oneType(1, `gpus = 1 : "GPU-a", 50%`):                "a slot cannot choose its GPUs",
		oneType(1, "4"):                                      "expected RESOURCE=AMOUNT",
		oneType(1, "cpus=8/2"):                               "a fraction must be from 0 to 1",
		oneType(1, "cpus=1/0"):                               "a fraction must be from 0 to 1",
		oneType(1, "cpus=8-1"):                               "put arithmetic in $INT()",
		oneType(1, "cpus=2G"):                                "CPUs have no unit",
		oneType(1_000_000_000, ""):                           "not a number from 0 to 4096",
		oneType(4096, "") + "NUM_SLOTS_TYPE_2 = 1":           "at most 4096 slots",
		oneType(1, "") + "SLOT_TYPE_1_PARTITIONABLE = maybe": `condor_config:3: SLOT_TYPE_1_PARTITIONABLE: "maybe" is neither true nor false`,
	} {
		_, err := mustLoad(t, text).Host(testMachine())
		wantError(t, err, want)
	}
}
