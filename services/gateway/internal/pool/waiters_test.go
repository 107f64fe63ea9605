package pool_test

import (
	"slices"
	"testing"

	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
)

func TestOnlyTheKeysConcernedWake(t *testing.T) {
	t.Parallel()
	var w pool.Waiters[string]
	a, stopA := w.Watch("a")
	b, stopB := w.Watch("b")
	w.Wake(slices.Values([]string{"a", "a", "c"}))
	gatewaytest.Same(t, "wakings of a and b", []int{len(a), len(b)}, []int{1, 0})
	stopA()
	stopB()
	gatewaytest.Same(t, "keys left", w.Keys(), 0)
}
