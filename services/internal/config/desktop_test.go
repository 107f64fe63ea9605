package config

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

// verdicts lists which of the policy's expressions are true of a quiet Monday noon with these changes.
func verdicts(t *testing.T, text, changes string) string {
	t.Helper()
	host := mustHost(t, text, testMachine())
	start, err := classad.Parse(string(host.Ad.Attributes["Start"]))
	if err != nil {
		t.Fatal(err)
	}
	slot := `[KeyboardIdle = 5000; LoadAvg = 0; CondorLoadAvg = 0; ClockDay = 1; ClockMin = 720; State = "Unclaimed";
		Activity = "Busy"; EnteredCurrentActivity = 9900; JobStart = 9000; ` + changes + "]"
	var holding []string
	for i, e := range []*classad.Expr{start, host.Policy.WantSuspend, host.Policy.Preempt} {
		if evaluate(t, e, slot, "[JobUniverse = 5; ImageSize = 100000]") == "true" {
			holding = append(holding, []string{"start", "suspend", "preempt"}[i])
		}
	}
	return strings.Join(holding, " ")
}

func TestDesktopPolicies(t *testing.T) {
	const longSuspended = `KeyboardIdle = 5; Activity = "Suspended"; EnteredCurrentActivity = 9000`
	for _, tc := range []struct{ template, changes, want string }{
		{"Desktop", "", "start"},
		{"Desktop", "KeyboardIdle = 500", ""},
		{"Desktop", "KeyboardIdle = 5", "suspend"},
		{"Desktop", "LoadAvg = 1", "suspend"},
		{"Desktop", "LoadAvg = 1; CondorLoadAvg = 1", "start"},
		{"UWCS_Desktop", longSuspended, "suspend preempt"},
		{"Desktop_Idle", "", "start"},
		{"Desktop_Idle", "KeyboardIdle = 5", "preempt"},
		{"Desktop_Idle(8, 11)", "KeyboardIdle = 5", "start"},
		{"Desktop_Hours", "", "preempt"},
		{"Desktop_Hours", "ClockMin = 7 * 60 + 40", ""},
		{"Desktop_Hours", "ClockMin = 17 * 60", "start"},
		{"Desktop_Hours(9, 18, 1, 5)", "ClockDay = 0", "start"},
	} {
		if got := verdicts(t, "use POLICY : "+tc.template, tc.changes); got != tc.want {
			t.Errorf("%s with %s: got %q, want %q", tc.template, tc.changes, got, tc.want)
		}
	}
}
