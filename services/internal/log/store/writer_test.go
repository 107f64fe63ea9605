package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

func TestEventsComeBackAsTheyWent(t *testing.T) {
	t.Parallel()
	j, w := newLog(t)
	want := logtest.Numbered(0, logtest.Submission("hunter2\n<&>"), logtest.Note(1), logtest.Submission(strings.Repeat("big", maxMessage)), logtest.Note(2*maxMessage), logtest.Note(3))
	want[1].Actor = `a","data":{}`
	must(w.Append(t.Context(), want[:2]))(t)
	if end := must(w.Append(t.Context(), want[2:]))(t); end.Seq != 5 || end.Message != 7 {
		t.Errorf("5 MiB should take six parts, but the log ends at %+v", end)
	}
	if !cmp.Equal(want, must(readAll(t.Context(), j, logformat.Position{}))(t)) {
		t.Error("the events changed")
	}
	check(t, j.Read(t.Context(), logformat.Position{}, func(c *logformat.Commit) error {
		for line := range c.Lines() {
			if strings.Contains(string(line), "hunter2") {
				t.Errorf("a secret is in %s", line)
			}
		}
		return nil
	}))
}

func TestOnlyOneWriterGoesOn(t *testing.T) {
	t.Parallel()
	j, old := newLog(t)
	at := add(t, old, logtest.Note(1))
	add(t, must(j.NewWriter(t.Context(), at))(t), logtest.Note(2))
	if _, err := old.Append(t.Context(), logtest.Numbered(1, logtest.Note(3))); !errors.Is(err, ErrFenced) {
		t.Errorf("the deposed writer got %v", err)
	}
	if _, err := j.NewWriter(t.Context(), at); !errors.Is(err, ErrFenced) {
		t.Errorf("a late writer got %v", err)
	}
}

func TestAnAppendWhoseAnswerWasLostIsStoredOnce(t *testing.T) {
	t.Parallel()
	j, w := newLog(t)
	evs, again := logtest.Numbered(0, logtest.Note(1)), *w
	if first, second := must(w.Append(t.Context(), evs))(t), must(again.Append(t.Context(), evs))(t); first != second {
		t.Errorf("stored at %+v and at %+v", first, second)
	}
	if got := must(readAll(t.Context(), j, logformat.Position{}))(t); len(got) != 1 {
		t.Errorf("the log has %d events", len(got))
	}
}

// abandon stores two of the three parts of a commit, as a writer that dies would.
func abandon(t *testing.T, j *Store, at logformat.Position) {
	t.Helper()
	h := logformat.Header{Format: 1, First: at.Seq + 1, Last: at.Seq + 50, Time: logtest.TimeOf(1000), Prev: at.Hash, Hash: "never", Parts: 3}
	for h.Part = 1; h.Part < h.Parts; h.Part++ {
		must(j.js.Publish(t.Context(), appendSubject, must(h.AppendMessage(nil, []byte("void\n")))(t)))(t)
	}
}

func TestADeadWritersPartsNeverCount(t *testing.T) {
	t.Parallel()
	j, w := newLog(t)
	at := add(t, w, logtest.Note(1))
	abandon(t, j, at)
	abandon(t, j, at)
	if got := must(readAll(t.Context(), j, logformat.Position{}))(t); len(got) != 1 {
		t.Fatalf("the log has %d events", len(got))
	}
	add(t, must(j.NewWriter(t.Context(), at))(t), logtest.Note(2))
	if got := must(readAll(t.Context(), j, at))(t); len(got) != 1 || !cmp.Equal(got[0].Data, logtest.Note(2)) {
		t.Fatalf("got %+v", got)
	}
}

func TestAppendRefusesWhatCouldNotBeReadBack(t *testing.T) {
	t.Parallel()
	_, w := newLog(t)
	forged, untyped := logtest.Submission("a"), logtest.Numbered(0, logtest.Note(1))
	forged.Secret.Salt, untyped[0].Type = "other", events.TypeJobHeld
	for want, evs := range map[string][]events.Event{
		"secret_digest": logtest.Numbered(0, forged), "as event 1": logtest.Numbered(1, logtest.Note(1)), "not of the type": untyped,
	} {
		if _, err := w.Append(t.Context(), evs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, jobs := range []int{1, 9, 73} {
		var evs []events.Event
		for range jobs {
			evs = append(evs, logtest.Life()...)
		}
		b.Run(fmt.Sprint(len(evs), " events"), func(b *testing.B) {
			_, w := newLog(b)
			for b.Loop() {
				for i := range evs {
					evs[i].Seq = w.end.Seq + events.Seq(i) + 1
				}
				must(w.Append(b.Context(), evs))(b)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commits/s")
			b.ReportMetric(float64(b.N*len(evs))/b.Elapsed().Seconds(), "events/s")
		})
	}
}
