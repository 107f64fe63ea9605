package command

import "testing"

func TestOnlyALongQueueIsCollectedSooner(t *testing.T) {
	for _, c := range []struct {
		what             string
		live             uint64
		goroutines, want int
	}{
		{"a new server", 0, 60, 100},
		{"a growing queue", 48 << 20, 60, 55},
		{"a long queue", 1 << 30, 60, 25},
		{"many agents", 200 << 20, 4000, 100},
	} {
		if got := collectorPercent(c.live, c.goroutines); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", c.what, got, c.want)
		}
	}
}

func TestGarbageIsGivenBackOnlyAfterABurstThatGrewTheHeap(t *testing.T) {
	const mib = 1 << 20
	tidied := heap{live: 100 * mib, allocated: 1000 * mib}
	for _, c := range []struct {
		what                        string
		live, allocated, lastSecond uint64
		want                        bool
	}{
		{"after many submissions", 200, 2000, 0, true},
		{"during them", 200, 2000, 50, false},
		{"after many short jobs, which leave nothing", 101, 2000, 0, false},
		{"after little work for a heap of its size", 200, 1150, 0, false},
	} {
		now := heap{c.live * mib, c.allocated * mib}
		if got := now.wantsTidying(heap{allocated: now.allocated - c.lastSecond*mib}, tidied); got != c.want {
			t.Errorf("%s: %v", c.what, got)
		}
	}
}
