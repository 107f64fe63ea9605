package config

import "testing"

func TestSlotsOverrideAttributesAndPolicy(t *testing.T) {
	host := mustHost(t, `
NUM_SLOTS_TYPE_1 = 2
NUM_SLOTS_TYPE_2 = 2
STARTD_EXPRS = Class, OnlyHere
Class = "any"
SLOT_TYPE_2_Class = "short"
slot4_class = "last"
SLOT1_OnlyHere = 1
SLOT1_STARTD_ATTRS = Extra
Extra = 2
SLOT_TYPE_2_START = Owner == "bob"
SLOT_TYPE_2_PREEMPT = true
`, testMachine())
	var own []attributes
	var preempt []string
	for i, slot := range host.Ad.Slots {
		own, preempt = append(own, slot.Attributes), append(preempt, host.SlotPolicies[i].Preempt.Eval(nil).String())
	}
	wantSame(t, host.Ad.Attributes["Class"], `"any"`)
	wantSame(t, own, []attributes{
		{"OnlyHere": "1", "Extra": "2"},
		nil,
		{"Class": `"short"`, "Start": `Owner == "bob"`},
		{"Class": `"last"`, "Start": `Owner == "bob"`},
	})
	wantSame(t, preempt, []string{"false", "false", "true", "true"})
}

func TestPolicySettingsThatOthersNameAreAdvertised(t *testing.T) {
	got := mustHost(t, "SUSPEND = LoadAvg > 1\nPREEMPT = Suspend && !WANT_SUSPEND", testMachine()).Ad.Attributes
	if got["SUSPEND"] != "LoadAvg > 1" || got["WANT_SUSPEND"] != "False" || got["PREEMPT"] != "" {
		t.Errorf("got %v", got)
	}
}

func TestBackslashesInStringsStayText(t *testing.T) {
	got := mustHost(t, `Pattern = "^node\d+\n"`+"\nSTARTD_ATTRS = Pattern", testMachine()).Ad.Attributes
	wantSame(t, got["Pattern"], `"^node\\d+\\n"`)
}
