package journal

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestSnapshots(t *testing.T) {
	t.Parallel()
	j, _ := newLog(t)
	early, late, failed := Position{9, 3, "aa"}, Position{10, 4, "bb"}, Position{11, 5, "cc"}
	state, broken := strings.Repeat("state", 100_000), errors.New("broken")
	for at, want := range map[Position]error{early: nil, late: nil, failed: broken} {
		err := j.SaveSnapshot(t.Context(), at, func(w io.Writer) error {
			must(io.WriteString(w, state))(t)
			return want
		})
		if !errors.Is(err, want) {
			t.Errorf("saving at %d: got %v, want %v", at.Seq, err, want)
		}
	}
	if got := must(j.Snapshots(t.Context()))(t); !slices.Equal(got, []Position{early, late}) {
		t.Errorf("got %v", got)
	}
	r := must(j.OpenSnapshot(t.Context(), late))(t)
	if got := must(io.ReadAll(r))(t); string(got) != state {
		t.Errorf("got %d bytes of %d", len(got), len(state))
	}
	check(t, r.Close())
	for _, at := range []Position{early, late, failed} {
		check(t, j.DeleteSnapshot(t.Context(), at))
	}
	if got := must(j.Snapshots(t.Context()))(t); len(got) != 0 {
		t.Errorf("%v remain", got)
	}
}
