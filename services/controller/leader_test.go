package controller

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/services/internal/core/rules"
)

func TestOverloadTurnsSubmissionsAwayLongBeforeReports(t *testing.T) {
	submit, report := &rules.Command{Submit: new(rules.Submit)}, &rules.Command{Report: new(rules.Report)}
	for _, test := range []struct {
		waiting int
		command *rules.Command
		busy    bool
	}{
		{maxWaiting, submit, true},
		{4*maxWaiting - 1, report, false},
		{4 * maxWaiting, report, true},
	} {
		l := leader{waiting: make([]answer, test.waiting), panics: new(panics)}
		if refusal := l.admit(test.command, time.Now()); (refusal != nil) != test.busy || test.busy && refusal.Kind != rules.Busy {
			t.Errorf("with %d waiting, %+v is answered %v", test.waiting, test.command, refusal)
		}
	}
}
