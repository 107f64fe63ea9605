package hosts

import (
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestAPollKnowsWhatReportsHaveToldItsHost(t *testing.T) {
	t.Parallel()
	var r reporting
	check := func(when string, host events.HostName, seq events.Seq, want bool) {
		t.Helper()
		if got := r.covers(host, seq); got != want {
			t.Errorf("%s: covers(%s, %d) = %t", when, host, seq, got)
		}
	}
	answered := r.report("a")
	polled := r.poll("a")
	check("during a report", "a", 8, true)
	check("during another host's", "b", 8, false)
	answered(7)
	check("after its answer", "a", 7, true)
	check("after its answer", "a", 8, false)
	r.report("a")(0)
	check("after a refusal", "a", 7, true)
	check("after a refusal", "a", 8, false)
	polled()
	check("for the next poll, in case the answer was lost", "a", 7, false)
}
