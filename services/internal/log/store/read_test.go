package store

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

// follow sends the end of each commit, and so is as slow as its receiver.
func follow(t *testing.T, j *Store) <-chan logformat.Position {
	t.Helper()
	ends, done := make(chan logformat.Position), make(chan error)
	go func() {
		done <- j.Follow(t.Context(), logformat.Position{}, func(c *logformat.Commit) error {
			select {
			case ends <- c.End:
			case <-t.Context().Done():
			}
			return nil
		})
	}()
	t.Cleanup(func() {
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("Follow ended with %v", err)
		}
	})
	return ends
}

func expect(t *testing.T, ends <-chan logformat.Position, want ...logformat.Position) {
	t.Helper()
	for _, end := range want {
		if got := <-ends; got != end {
			t.Fatalf("got %+v, want %+v", got, end)
		}
	}
}

func TestFollowRidesOutARestart(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	j := s.open(t)
	w := must(j.NewWriter(t.Context(), logformat.Position{}))(t)
	before := add(t, w, logtest.Note(1))
	ends := follow(t, j)
	expect(t, ends, before, add(t, w, logtest.Note(1)))
	s.stop()
	s.start(t)
	expect(t, ends, add(t, w, logtest.Note(1)))
}

func TestASlowFollowerMissesNothing(t *testing.T) {
	t.Parallel()
	j, w := newLog(t)
	ends := follow(t, j)
	expect(t, ends, add(t, w, logtest.Note(1)))
	var want []logformat.Position
	for range 20 {
		want = append(want, add(t, w, logtest.Note(followBuffer/12)))
	}
	expect(t, ends, want...)
}

func TestReadersStopAtDamage(t *testing.T) {
	t.Parallel()
	source, w := newLog(t)
	first := add(t, w, logtest.Note(1))
	add(t, w, logtest.Submission("hunter2"), logtest.Note(2))
	for _, c := range []struct{ old, new, problem string }{
		{`"format":1`, `"format":3`, "upgrade Roost"},
		{`"format":1`, `"format":`, "not the header"},
		{`"first":2`, `"first":3`, "starts at event 3"},
		{string(first.Hash), strings.Repeat("0", 64), "hash of the commit before"},
		{`"part":1,"parts":1`, `"part":2,"parts":2`, "lacks the part before"},
		{"/bin/true", "/bin/evil", "does not match its hash"},
		{"hunter2", "hunter3", "secret_digest"},
	} {
		j, _ := newLog(t)
		for seq := range uint64(2) {
			message := must(source.message(t.Context(), seq+1))(t)
			if seq == 1 {
				message = bytes.Replace(message, []byte(c.old), []byte(c.new), 1)
			}
			must(j.js.Publish(t.Context(), appendSubject, message))(t)
		}
		got, err := readAll(t.Context(), j, logformat.Position{})
		damage, ok := errors.AsType[*logformat.DamageError](err)
		if !ok || damage.Seq != events.Seq(2) || !strings.Contains(damage.Problem, c.problem) || len(got) != 1 {
			t.Errorf("with %s: got %d events and %v", c.new, len(got), err)
		}
	}
}
