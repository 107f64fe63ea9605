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
