package gateway

import (
	"slices"
	"testing"
)

func TestOnlyTheKeysConcernedWake(t *testing.T) {
	t.Parallel()
	var w waiters[string]
	a, stopA := w.watch("a")
	b, stopB := w.watch("b")
	w.wake(slices.Values([]string{"a", "a", "c"}))
	same(t, "wakings of a and b", []int{len(a), len(b)}, []int{1, 0})
	stopA()
	stopB()
	same(t, "keys left", len(w.open), 0)
}
