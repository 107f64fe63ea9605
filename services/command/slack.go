package command

import (
	"os"
	"path/filepath"
)

// slackenTimers lets the kernel wake this process's sleeping threads up to a millisecond late, which is the
// grain of Go's own timers. Go's monitor thread otherwise wakes 10,000 times a second in a busy
// process, for a tenth of its CPU. New threads and the supervisor inherit it, and jobs do not.
// It takes root, so the server's systemd unit has TimerSlackNSec.
func slackenTimers() {
	const nanoseconds = "1000000"
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		_ = os.WriteFile(filepath.Join("/proc", thread.Name(), "timerslack_ns"), []byte(nanoseconds), 0)
	}
}
