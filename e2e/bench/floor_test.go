package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// spawnLoop is a bare posix_spawn loop, which keeps so many copies of a command running.
func spawnLoop(b *testing.B, name string, atOnce int, command ...string) *side {
	b.Helper()
	program, source := filepath.Join(pool.Dir(b), "floor"), filepath.Join(need.Checkout(), "e2e/bench/testdata/floor.c")
	if out, err := exec.Command(need.Program(b, "cc"), "-O2", "-o", program, source).CombinedOutput(); err != nil {
		b.Fatalf("cc: %v\n%s", err, out)
	}
	return &side{name: name, run: func(b *testing.B, jobs int) time.Duration {
		loop := exec.Command(program, append([]string{fmt.Sprint(jobs), fmt.Sprint(atOnce)}, command...)...)
		return timed(func() { pool.Must(0, loop.Run()).Or(b) })
	}}
}

// BenchmarkCommandStart uses that loop, since Go's own way to start a process would add to both sides.
func BenchmarkCommandStart(b *testing.B) {
	least, roost := spawnLoop(b, "true", 1, "/bin/true"), spawnLoop(b, "version", 1, pool.Binary(), "version")
	least.parts = []part{{"cpu", commandsCPU}}
	roost.parts = least.parts
	inTurns(b, jobsOr(100), least, roost)
	if ratios := least.ratios(roost); len(ratios) > 0 {
		times := middle(ratios)
		note("a command's start: /bin/true", "%.2f ms, with %s of CPU", 1000/least.rate(), ms(middle(least.cpu["cpu"])))
		note("  roost version", "%.2f ms, with %s of CPU", 1000/roost.rate(), ms(middle(roost.cpu["cpu"])))
		judge("  time, to that of /bin/true", times <= 7, "at most 7 times", "%.1f times (rounds: %.1f to %.1f)", times, slices.Min(ratios), slices.Max(ratios))
	}
}
