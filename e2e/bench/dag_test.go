package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

func BenchmarkDAGChain(b *testing.B) {
	const nodes = 100
	p := sixteenSlots(b)
	chain := []string{"JOB n0 true.sub"}
	for i := 1; i < nodes; i++ {
		chain = append(chain, fmt.Sprintf("JOB n%d true.sub\nPARENT n%d CHILD n%[1]d", i, i-1))
	}
	pool.WriteFile(b, p.Dir, "chain.dag", strings.Join(chain, "\n"))
	pool.WriteFile(b, p.Dir, "true.sub", "executable = /bin/true\nqueue\n")
	took := median(3, func() time.Duration {
		return timed(func() { p.MustRun("wait", strings.TrimSpace(p.MustRun("submit", "--terse", "chain.dag"))) })
	})
	judge("a DAG that chains 100 /bin/true nodes", took < 5*time.Second, "under 5 s", "%.2f s", took.Seconds())
}
