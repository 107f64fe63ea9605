package rules_test

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func TestAZeroTimeWithAZoneIsUnsetAsInTheLog(t *testing.T) {
	later := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	submit, err := rules.NewSubmit(admin(), events.ClusterSpec{
		Common: events.JobSpec{Executable: "/bin/true", NotBefore: later},
		Jobs:   []events.JobSpec{{}, {NotBefore: time.Time{}.In(time.FixedZone("", 0))}},
	}, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := submit.Spec.Jobs[1].Over(&submit.Spec.Common).NotBefore; !got.Equal(later) {
		t.Errorf("the job waits until %v", got)
	}
}
