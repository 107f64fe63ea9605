package store

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/logformat"
)

func TestSnapshots(t *testing.T) {
	t.Parallel()
	j, _ := newLog(t)
	early, late, failed := logformat.Position{Seq: 9, Message: 3, Hash: "aa"}, logformat.Position{Seq: 10, Message: 4, Hash: "bb"}, logformat.Position{Seq: 11, Message: 5, Hash: "cc"}
	state, broken := strings.Repeat("state", 100_000), errors.New("broken")
	for at, want := range map[logformat.Position]error{early: nil, late: nil, failed: broken} {
		err := j.SaveSnapshot(t.Context(), at, func(w io.Writer) error {
			must(io.WriteString(w, state))(t)
			return want
		})
		if !errors.Is(err, want) {
			t.Errorf("saving at %d: got %v, want %v", at.Seq, err, want)
		}
	}
	if got := must(j.Snapshots(t.Context()))(t); !slices.Equal(got, []logformat.Position{early, late}) {
		t.Errorf("got %v", got)
	}
	r := must(j.OpenSnapshot(t.Context(), late))(t)
	if got := must(io.ReadAll(r))(t); string(got) != state {
		t.Errorf("got %d bytes of %d", len(got), len(state))
	}
	check(t, r.Close())
	for _, at := range []logformat.Position{early, late, failed} {
		check(t, j.DeleteSnapshot(t.Context(), at))
	}
	if got := must(j.Snapshots(t.Context()))(t); len(got) != 0 {
		t.Errorf("%v remain", got)
	}
}
