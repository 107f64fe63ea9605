package events_test

import (
	"encoding/json"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestTargetFromJSON(t *testing.T) {
	for text, want := range map[string]string{
		`"12.0"`: "12.0", `"12"`: "12", `12`: "12",
		// As a number, job 12.10 could not be told from 12.1.
		`12.10`: "", `0`: "", `-1`: "", `null`: "", `"12."`: "", `"12.-1"`: "", `"+12"`: "", `"99999999999999999999"`: "",
	} {
		var target events.Target
		err := json.Unmarshal([]byte(text), &target)
		if (err != nil) != (want == "") || err == nil && target.String() != want {
			t.Errorf("%s gives %v, %v; want %q", text, target, err, want)
		}
	}
}
