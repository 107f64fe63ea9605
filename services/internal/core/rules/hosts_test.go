package rules_test

import (
	"errors"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestOnlyANewSessionBringsBackAHostThatLeft(t *testing.T) {
	w := newWorld()
	if err := w.join("a", "agent", events.HostAd{}); err != nil {
		t.Fatal(err)
	}
	h := w.State.Host("a")
	_, left := w.do(rules.Command{Report: &rules.Report{Host: "a", Reports: hostapi.Reports{Session: h.Session, Leaving: true}}})
	polled := w.Heard("a", h.Session)
	_, advertised := w.do(rules.Command{Join: &rules.Join{Host: "a", Join: hostapi.Join{Agent: h.Agent, Session: h.Session}}})
	if err := errors.Join(left, polled, advertised); err != nil || !h.Absent {
		t.Errorf("after its farewell and two late requests, absent = %t, error = %v", h.Absent, err)
	}
	if err := w.join("a", "agent", events.HostAd{}); err != nil || h.Absent {
		t.Errorf("after a new session, absent = %t, error = %v", h.Absent, err)
	}
}
