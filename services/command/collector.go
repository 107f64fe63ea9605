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
	var last, tidied heap
	percent := mostPercent
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		now := readHeap()
		if now.wantsTidying(last, tidied) {
			debug.FreeOSMemory()
			tidied = now
		}
		last, tidied.live = now, min(tidied.live, now.live)
		// A change stops the world.
		if wanted := collectorPercent(now.live, runtime.NumGoroutine()); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}

// heap is in bytes.
type heap struct {
	// allocated only grows.
	live, allocated uint64
}

func readHeap() heap {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return heap{samples[0].Value.Uint64(), samples[1].Value.Uint64()}
}

// wantsTidying reports whether a burst of work, such as many submissions, has just ended. Go would keep its garbage
// for minutes. A burst is as much as the heap holds, so this adds few collections to those that it has caused.
func (h heap) wantsTidying(before, tidied heap) bool {
	const quiet = 1 << 20
	return h.allocated-before.allocated < quiet && h.allocated-tidied.allocated > max(h.live, 4*leastGarbage) && h.live > tidied.live+leastGarbage
}

// collectorPercent goes in steps of 5.
func collectorPercent(live uint64, goroutines int) int {
	garbage := uint64(leastGarbage + garbagePerGoroutine*goroutines)
	return int(min(max(100*garbage/max(live, 1)/5*5, leastPercent), mostPercent))
}
