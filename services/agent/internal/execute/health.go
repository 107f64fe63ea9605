package execute

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
)

// Check does what every job needs the host to do, and returns the fault if it cannot.
func (r *Runner) Check() error {
	err := r.root.mend(r.scratch)
	if err == nil {
		err = tryWrite(r.scratch)
	}
	if err == nil {
		err = checkRoom(r.scratch)
	}
	if err != nil {
		return unwritable("scratch directory", r.scratch, err)
	}
	// What jobs print, and their results, wait there.
	if err := tryWrite(r.dataDir); err != nil {
		return unwritable("data directory", r.dataDir, err)
	}
	return nil
}

func unwritable(what, dir string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("%w, in the %s %s", err, what, dir)
}

func tryWrite(dir string) error {
	path := filepath.Join(dir, ".health")
	defer os.Remove(path)
	return os.WriteFile(path, make([]byte, 32<<10), 0o600)
}

// checkRoom counts a disk as full before its last byte, which root may use and jobs may not.
func checkRoom(dir string) error {
	if free, wanted := room(dir); free < wanted {
		return unix.ENOSPC
	}
	return nil
}

// room returns the bytes that are free on a disk, and how many a sound host has.
func room(dir string) (free, wanted int64) {
	const enough, share = 64 << 20, 50
	var fs unix.Statfs_t
	_ = unix.Statfs(dir, &fs) // A write finds any other fault.
	return int64(fs.Bavail) * fs.Bsize, min(enough, int64(fs.Blocks)*fs.Bsize/share)
}

// FilledBy reports whether a disk of the host's is full only for what one run has left on it.
func (r *Runner) FilledBy(o *transfer.Outputs) bool {
	if o == nil {
		return false
	}
	for _, dir := range []string{r.scratch, r.dataDir} {
		var free, wanted int64
		if patient.Do(scratchPatience, func() error { free, wanted = room(dir); return nil }) != nil {
			return false // The host's check finds a disk that hangs.
		}
		if free >= wanted {
			continue
		}
		for _, path := range []string{o.Dir, o.Spooled[0], o.Spooled[1]} {
			free += int64(diskUsage(path)) << 10
		}
		return free >= wanted
	}
	return false
}
