package controller

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/store"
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

func TestAPanicInDecidingEndsTheTermAndLetsTheNextRest(t *testing.T) {
	// A leader without a matchmaker panics whenever it decides.
	l := leader{
		config: &Config{Logger: slog.New(slog.DiscardHandler)}, tx: rules.Tx{State: projection.New()}, panics: new(panics),
		disk: disk{room: store.RoomForAll, looked: time.Now().Add(time.Hour)},
	}
	if _, err := l.decideSafely(); !errors.Is(err, errPanic) {
		t.Fatalf("got %v", err)
	}
	if wake, err := l.decideSafely(); err != nil || !wake.After(time.Now()) {
		t.Errorf("the next term got %v, and decides at %v", err, wake)
	}
}
