package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestSettingsThatAreReadDrawNoWarning(t *testing.T) {
	c := mustLoad(t, `
Helper = 5
Switch = true
if $(Switch)
  RANK = $(Helper) > 1
endif
Base = 1
STARTD.NUM_CPUS = $(Base)
NEGOTIATOR.x_LIMIT = 1
SCHEDD.UNUSED_CLAIM_TIMEOUT = 1
GROUP_PRIO_FACTOR_a = 2
STARTD_ATTRS = Rack
Rack = 1
SLOT99_Rack = 2
SLOT_TYPE_3_PREEMPT = false
SLOT_TYPE_3 = cpus=1
NUM_SLOTS_TYPE_3 = 0
REQUIRE_LOCAL_CONFIG_FILE = false
use POLICY : Always_Run_Jobs, Hold_If_Memory_Exceeded
use FEATURE : GPUs
`, "_CONDOR_SCRATCH_DIR=/tmp/job", "_CONDOR_PROCNO=0")
	wantSame(t, c.Warnings(), nil)
}

func TestWarnings(t *testing.T) {
	const unread = " has no effect: nothing in Roost reads it"
	for text, want := range map[string]string{
		"A = 1\nA = $(A) 2":                           "condor_config:2: A" + unread,
		"A = 1\nB = $(A)":                             "condor_config:2: B" + unread,
		"CLAIM_WORKLIVE = 1":                          "condor_config:1: CLAIM_WORKLIVE" + unread + "; did you mean CLAIM_WORKLIFE?",
		"license1_LIMT = 1":                           "condor_config:1: license1_LIMT" + unread + "; did you mean license1_LIMIT?",
		"NUM_SLOT_TYPE_2 = 1":                         "condor_config:1: NUM_SLOT_TYPE_2" + unread + "; did you mean NUM_SLOTS_TYPE_2?",
		"FLOCK_LIST = a":                              "condor_config:1: FLOCK_LIST" + unread,
		"GAHP_RATE_LIMIT = 1":                         "condor_config:1: GAHP_RATE_LIMIT" + unread,
		"T = $INT(MY.RequestCpus)":                    "condor_config:1: T" + unread,
		"STARTD = $(SBIN)/x":                          "condor_config:1: STARTD has no effect: " + reasonRoles,
		"SEC_DEFAULT_ENCRYPTION = REQUIRED":           "condor_config:1: SEC_DEFAULT_ENCRYPTION has no effect: " + reasonTokens,
		"use SECURITY : HOST_BASED":                   "condor_config:1: use SECURITY : HOST_BASED has no effect: " + reasonTokens,
		"use ROLE : Execute":                          "condor_config:1: use ROLE : Execute has no effect: " + reasonRoles,
		"SLOT_TYPE_1 = 100%":                          "condor_config:1: SLOT_TYPE_1 has no effect without NUM_SLOTS_TYPE_1",
		"MASTER.START = true":                         "condor_config:1: MASTER.START has no effect with this prefix: hosts read STARTD., and servers NEGOTIATOR. and SCHEDD.",
		"MACHINE_RESOURCE_INVENTORY_Cogs = /bin/cogs": "condor_config:1: MACHINE_RESOURCE_INVENTORY_Cogs has no effect: give a count or a list of ids in MACHINE_RESOURCE_<name>",
		"LOCAL_CONFIG_DIR = absent":                   "condor_config:1: LOCAL_CONFIG_DIR: there is no directory absent",
		"STARTD_ATTRS = Rack":                         "condor_config:1: STARTD_ATTRS lists Rack, which nothing defines",
		"SUSPEND = CpuBusyTime > 9":                   "condor_config:1: SUSPEND reads CpuBusyTime, which Roost does not set: that is undefined unless the job or its host defines it",
		"SLOT1_PREEMPT = TARGET.IOWait > 9":           "condor_config:1: SLOT1_PREEMPT reads IOWait, which Roost does not set: that is undefined unless the job or its host defines it",
		"use POLICY : Desktop":                        "condor_config:1: use POLICY : Desktop sees typing on terminals only: work in a graphical session counts only by its load",
		"warning : old file":                          "condor_config:1: old file",
	} {
		wantSame(t, mustLoad(t, text).Warnings(), []string{want})
	}
}

func TestWarningsAreBounded(t *testing.T) {
	var text strings.Builder
	for i := range 2 * maxWarnings {
		fmt.Fprintf(&text, "A%d = 1\n", i)
	}
	warnings := mustLoad(t, text.String()).Warnings()
	wantSame(t, warnings[maxWarnings:], []string{"condor_config: more than 1000 warnings; the rest are left out"})
}
