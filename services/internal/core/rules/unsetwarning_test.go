package rules_test

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func TestSubmissionsAndEditsWarnOfWhatNothingSets(t *testing.T) {
	b := newBench(t)
	b.add("a", 1, map[string]events.Expression{"HasDocker": "true"})
	for text, want := range map[events.Expression]string{
		"KFlops > 9": "requirements reads KFlops, which Roost does not set", "LoadAvg < 1": "requirements reads LoadAvg, which matching",
		"HasDocker && Memory > 1": "",
	} {
		submitted, err := b.submit(admin(), events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "job", Requirements: text}}}, "")
		b.must(err)
		edited, err := b.do(rules.Command{Edit: &rules.Edit{Target: submitted.Cluster.Target(), Edit: events.JobEdit{Requirements: &text}}})
		b.must(err)
		for _, got := range []string{submitted.Warning, edited.Warning} {
			if !strings.HasPrefix(got, want) || want == "" && got != "" {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
		}
	}
}
