package pool

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// Fail kills the agent and has its jobs die too, as when its host goes down.
func (a *Agent) Fail(tb testing.TB) {
	tb.Helper()
	a.Kill(tb)
	// A supervisor that no agent can reach kills its jobs, and lets go of its lock.
	path := filepath.Join(a.Data, "supervisor.lock")
	_ = os.Remove(path + ".sock")
	lock := Must(os.Open(path)).Or(tb)
	defer lock.Close()
	Eventually(tb, "the supervisor to end", func() bool { return unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil })
}
