package routing

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

func entries(n int) []byte { return []byte(`{"jobs":[` + strings.Repeat("{},", n-1) + `{}]}`) }

func TestRequestsAreAdmittedByTheMemoryThatTheyTake(t *testing.T) {
	t.Parallel()
	s := newScales(1 << 30)
	admit := func(what string, text []byte, status int) int64 {
		t.Helper()
		share, err := s.admit(text)
		if problem.Status(err) != status {
			t.Errorf("%s: %v, want the status %d", what, err, status)
		}
		return share
	}
	admit("a short body that the server would not survive", entries(300_000), 413)
	admit("text that takes 1.5 GiB", []byte(`{"arguments":["`+strings.Repeat("a", 60e6)+`"]}`), 413)
	first := admit("a heavy one", entries(100_000), 0)
	admit("another beside it", entries(10_000), 429)
	admit("a light one beside it", entries(2000), 0)
	admit("commas in a string", []byte(`{"a":"\"`+strings.Repeat(",{", 100_000)+`"}`), 0)
	s.taken.Release(first)
	admit("another after it", entries(10_000), 0)
	list := `[` + strings.Repeat("1,", 999_999) + `1],`
	admit("many lists that are each within the limit", []byte(`{"a":[`+strings.Repeat(list, 10)+`1]}`), 400)
}
