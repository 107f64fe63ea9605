package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// A key goes from a real pty through roost run, the gateway, NATS and the agent to the job's program, which prints it.
func BenchmarkKeystrokeEcho(b *testing.B) {
	const keys, typing = 1000, 5 * time.Millisecond
	p := pool.Serve(b)
	p.Agent("node", "--cpus=1")
	terminal := pool.SpawnOnTerminal(b, p.Dir, p.Env(), p.Binary, "run", "--tty", "--", "sh", "-c", "stty raw -echo; echo ready; exec cat")
	terminal.Expect("ready")
	echoes := make([]time.Duration, keys)
	for i := range echoes {
		time.Sleep(typing)
		echoes[i] = timed(func() {
			terminal.Type("x")
			terminal.Expect("x")
		})
	}
	slices.Sort(echoes)
	slow := echoes[keys*99/100]
	judge("a keystroke's echo", slow < 20*time.Millisecond, "under 20 ms", "%s, and %s at the 99th percentile", ms(echoes[keys/2]), ms(slow))
}
