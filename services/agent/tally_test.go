package agent

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestBlockedReadsRefuseOnlyTheirOwnerUntilTheyEnd(t *testing.T) {
	s := newSession(new(agent))
	s.runs[7] = &run{task: &hostapi.Task{Owner: "alice"}}
	read := func(id hostapi.RunID, owner events.UserName) error {
		return s.serveReader(id, owner, func() error { return nil })
	}
	var block func(n int) error
	block = func(n int) error {
		if n > 0 {
			return s.serveReader(7, "", func() error { return block(n - 1) })
		}
		if err := read(0, "alice"); err == nil || !strings.Contains(err.Error(), "files of alice") {
			t.Errorf("a read past the limit: %v", err)
		}
		return read(0, "bob")
	}
	if err := block(mostReaders); err != nil {
		t.Error(err)
	}
	if err := read(7, ""); err != nil {
		t.Errorf("once they have ended: %v", err)
	}
}
