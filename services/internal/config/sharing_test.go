package config

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestSharing(t *testing.T) {
	c := mustLoad(t, `GROUP_NAMES = Physics, physics.HEP chem,bio
group_quota_PHYSICS = 3 * 4
GROUP_QUOTA_DYNAMIC_physics = 0.1
NEGOTIATOR.GROUP_QUOTA_DYNAMIC_physics.hep = 0.5
GROUP_QUOTA_chem = 0
GROUP_ACCEPT_SURPLUS = true
GROUP_ACCEPT_SURPLUS_chem = False
GROUP_MEMBERS_bio = alice@example.org, Bob
MAX_CPUS_PER_OWNER = 64
MAX_GPUS_PER_OWNER = 0
SLOT_WEIGHT = Cpus + 8 * GPUs
PREEMPTION_REQUIREMENTS = RemoteUserPrio > 1.2 * SubmitterUserPrio`)
	want := events.DefaultPoolConfig()
	want.Groups = map[events.UserName]events.Group{
		"physics":     {Quota: new(12.0), AcceptSurplus: true},
		"physics.hep": {Quota: new(0.5), Dynamic: true, AcceptSurplus: true},
		"chem":        {Quota: new(0.0)},
		"bio":         {Members: []events.UserName{"alice", "Bob"}, AcceptSurplus: true},
	}
	want.MaxCPUs, want.MaxGPUs = new(64), new(0)
	want.SlotWeight, want.PreemptionRequirements = "Cpus + 8 * GPUs", "RemoteUserPrio > 1.2 * SubmitterUserPrio"
	wantPool(t, c, want)
	if warnings := c.Warnings(); len(warnings) > 0 {
		t.Error(warnings)
	}
	wantPool(t, mustLoad(t, "SLOT_WEIGHT = Cpus\nPREEMPTION_REQUIREMENTS = False"), events.DefaultPoolConfig())
}

func TestSharingThatWouldNotApplyIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"GROUP_NAMES = physics\nGROUP_QUOTA_fysics = 3":     "does not list fysics",
		"GROUP_NAMES = physics\nGROUP_MEMBERS_chem = alice": "does not list chem",
		"GROUP_NAMES = a..b":                                "not a group's name",
		"GROUP_QUOTA_DYNAMIC_a = 30":                        "a fraction from 0 to 1",
		"GROUP_QUOTA_a = -1":                                "from 0",
		"GROUP_MEMBERS_a =":                                 "names nobody",
		"GROUP_MEMBERS_a = *@example.org":                   "not a user's name",
		"MAX_CPUS_PER_OWNER = many":                         "MAX_CPUS_PER_OWNER",
		"SLOT_WEIGHT = Cpus * Speed":                        "it reads speed",
		`SLOT_WEIGHT = "two"`:                               "does not give a number",
		"PREEMPTION_REQUIREMENTS = true\nNEGOTIATOR_CONSIDER_PREEMPTION = False": "would stop jobs all the same",
		"PREEMPTION_REQUIREMENTS = (":                                            "not an expression",
	} {
		if _, err := mustLoad(t, text).Pool(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
