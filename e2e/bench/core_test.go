package bench

import (
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// BenchmarkCore runs the pure core's own benchmarks, which no black box can reach.
func BenchmarkCore(b *testing.B) {
	cmd := exec.Command("go", "test", "./services/internal/core/policy", "-run", "^$", "-bench", "FillPool|RefillSlot/1000_shapes")
	cmd.Dir = need.Checkout()
	output := pool.Must(cmd.Output()).Or(b)
	metric := func(unit string) float64 {
		match := regexp.MustCompile(`([0-9.]+) ` + unit).FindSubmatch(output)
		if match == nil {
			b.Fatalf("no %s in:\n%s", unit, output)
		}
		return pool.Must(strconv.ParseFloat(string(match[1]), 64)).Or(b)
	}
	placements, refill := metric("placements/s"), metric("p99-µs")
	judge("the core: 1,000,000 jobs, 10,000 hosts", placements >= 50_000, "50,000 placements a second", "%.0f a second", placements)
	judge("  a freed slot refilled, at p99", refill < 1000, "under 1 ms", "%.2f ms", refill/1000)
}
