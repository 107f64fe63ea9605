package config

import (
	"strings"
	"testing"
)

func TestHoldTemplatesCombine(t *testing.T) {
	p := mustHost(t, `
WANT_SUSPEND = true
MAXJOBRETIREMENTTIME = 100
Banned = Owner == "bob"
use POLICY : Hold_If_Memory_Exceeded, Hold_If_Runtime_Exceeds($(HOUR))
use POLICY : Preempt_If_Cpus_Exceeded Hold_If_Disk_Exceeded
use policy:want_hold_if(Banned, 7, not here, please)
HOLD_SUBCODE_DISK_EXCEEDED = 9
`, testMachine()).Policy
	const slot = "[Memory = 100; Cpus = 1; Disk = 50]"
	for job, want := range map[string]string{
		"[]":                                   "false false true 100 undefined undefined",
		"[MemoryUsage = 100; JobStart = 6400]": "false false true 100 undefined undefined",
		"[MemoryUsage = 101]":                  `true true false 0 102 "memory usage exceeded request_memory"`,
		"[JobStart = 6399]":                    `true true false 0 103 "runtime exceeded maximum (3600 seconds)"`,
		"[DiskUsage = 51]":                     `true true false 0 9 "disk usage exceeded request_disk"`,
		"[CpusUsage = 1.9]":                    "false true false 0 undefined undefined",
		`[Owner = "bob"]`:                      `true true false 0 7 "not here, please"`,
	} {
		got := strings.Join([]string{
			evaluate(t, p.WantHold, slot, job), evaluate(t, p.Preempt, slot, job), evaluate(t, p.WantSuspend, slot, job),
			evaluate(t, p.MaxJobRetirementTime, slot, job), evaluate(t, p.WantHoldSubcode, slot, job), evaluate(t, p.WantHoldReason, slot, job),
		}, " ")
		if got != want {
			t.Errorf("%s: got %s, want %s", job, got, want)
		}
	}
}

func TestLimitJobRuntimes(t *testing.T) {
	p := mustHost(t, "use POLICY : Limit_Job_Runtimes(10 * $(MINUTE))", testMachine()).Policy
	wantSame(t, evaluate(t, p.Preempt, `[Activity = "Busy"; EnteredCurrentActivity = 9400]`, "[]"), "false")
	wantSame(t, evaluate(t, p.Preempt, `[Activity = "Busy"; EnteredCurrentActivity = 9399]`, "[]"), "true")
	wantSame(t, evaluate(t, p.MaxJobRetirementTime, "[]", "[]"), "720")
}

func TestTemplatesOverrideWhatCameBefore(t *testing.T) {
	c := mustLoad(t, "START = False\nWHICH = Always_Run_Jobs\nuse POLICY : $(WHICH)\nuse ROLE : Submit, Execute")
	wantValues(t, c, map[string]string{"START": "True", "DAEMON_LIST": "MASTER SCHEDD STARTD"})
}

func TestTemplateErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nuse FEATURE : PartitionableSlots":  "condor_config:2: use FEATURE : PartitionableSlots: there is no such template; did you mean FEATURE:PartitionableSlot?",
		"use FEATURE":                         "expected use CATEGORY : NAME",
		"use FEATURE : StaticSlots(1":         "the ( after StaticSlots is not closed",
		"use FEATURE : StaticSlots(50%)":      "the first argument is the number of a slot type",
		"use FEATURE : AssignAccountingGroup": "write a JOB_TRANSFORM_<name>",
		"use POLICY : Preempt_If":             "needs the name of a macro",
		"use POLICY : Want_Hold_If(X, 1)":     "a subcode and a reason",
	} {
		_, err := loadFiles(t, map[string]string{"condor_config": text})
		wantError(t, err, want)
	}
}
