package events_test

import (
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestParseRange(t *testing.T) {
	for text, want := range map[string]string{
		"12": "12", "12.3": "12.3", "12.8-11": "12.8-11", "12.8-12.11": "12.8-11", "12.8-8": "12.8", "12.0-12": "12.0-12",
		"12.8-7": "", "12-13": "", "12.8-": "", "-3": "", "12.8-13.9": "", "12.8--9": "", "12.8-9-10": "", "12.8-99999999999": "",
	} {
		got, err := events.ParseRange(text)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s gives %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestRangeSelectsItsJobsAlone(t *testing.T) {
	target := events.Target{Cluster: 2, Proc: 8, More: 3}
	for first := range 14 {
		for count := 1; count < 7; count++ {
			jobs, want := events.JobRange{Job: events.JobID{Cluster: 2, Proc: first}, Count: count}, []events.JobRange(nil)
			for proc := first; proc < first+count; proc++ {
				id := events.JobID{Cluster: 2, Proc: proc}
				if target.Includes(id) != (proc >= 8 && proc <= 11) {
					t.Fatalf("%s is wrong about %s", target, id)
				} else if target.Includes(id) {
					want = events.AppendRange(want, events.JobRange{Job: id, Count: 1})
				}
			}
			if jobs.Overlaps(target) != (len(want) == 1) || len(want) == 1 && jobs.Within(target) != want[0] {
				t.Errorf("%s of %s is not %v", target, jobs.Target(), want)
			}
		}
	}
}
