package command

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A heap may grow by leastGarbage between collections, but by no more than
	// Go's own 100% and no less than leastPercent.
	leastGarbage              = 24 << 20
	leastPercent, mostPercent = 25, 100
	// garbagePerGoroutine is added for connections, such as agents', which make garbage all the time.
	garbagePerGoroutine = 64 << 10
)

// paceCollector has garbage collected sooner as the live heap grows, until ctx ends:
// left alone, Go doubles the memory that a long queue takes. GOGC overrules it.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, mostPercent
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(live)
		// A change stops the world.
		if wanted := collectorPercent(live[0].Value.Uint64(), runtime.NumGoroutine()); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}

// collectorPercent goes in steps of 5.
func collectorPercent(live uint64, goroutines int) int {
	garbage := uint64(leastGarbage + garbagePerGoroutine*goroutines)
	return int(min(max(100*garbage/max(live, 1)/5*5, leastPercent), mostPercent))
}
