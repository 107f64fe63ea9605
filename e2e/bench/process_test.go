package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// cpuTime returns the CPU time that a process has used, without its children's.
func cpuTime(b *testing.B, pid int) time.Duration {
	b.Helper()
	// This is the clock that clock_getcpuclockid(3) names. /proc counts in steps of 10 ms.
	clock := int32(^pid<<3 | 2)
	var used unix.Timespec
	pool.Must(0, unix.ClockGettime(clock, &used)).Or(b)
	return time.Duration(used.Nano())
}

// commandsCPU returns the CPU time of the commands that this process has run to their end.
func commandsCPU(b *testing.B) time.Duration {
	b.Helper()
	var used unix.Rusage
	pool.Must(0, unix.Getrusage(unix.RUSAGE_CHILDREN, &used)).Or(b)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// resident returns a process's resident memory, in bytes.
func resident(b *testing.B, pid int) float64 {
	b.Helper()
	stat := pool.Must(pool.Must(procfs.NewProc(pid)).Or(b).Stat()).Or(b)
	return float64(stat.ResidentMemory())
}

// findProcess waits for a process that has a name, and a parent that passes a test.
func findProcess(b *testing.B, name string, parent func(pid int) bool) (pid int) {
	b.Helper()
	pool.Eventually(b, name, func() bool {
		for _, process := range pool.Must(procfs.AllProcs()).Or(b) {
			stat, err := process.Stat()
			if args, _ := process.CmdLine(); err == nil && parent(stat.PPID) && slices.Index(args, name) == 0 {
				pid = process.PID
			}
		}
		return pid != 0
	})
	return pid
}

// supervisorOf returns the process that starts an agent's jobs.
func supervisorOf(b *testing.B, agent int) int {
	b.Helper()
	return findProcess(b, "roost-supervisor", func(parent int) bool { return parent == agent })
}
