package fleet

import (
	"os"
	"os/exec"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// busybox runs a command among the host's own mounts, with the rights that a container lacks.
func (h *Host) busybox(files []*os.File, command ...string) {
	h.tb.Helper()
	cmd := exec.Command(need.Program(h.tb, "nsenter"), append([]string{"--mount=" + h.Proc("ns/mnt"), "/bin/busybox"}, command...)...)
	cmd.ExtraFiles = files
	if err := run(cmd); err != nil {
		h.tb.Fatal(err)
	}
}

// Hang mounts a filesystem on which every call blocks, until heal is called.
func (h *Host) Hang(dir string) (heal func()) {
	h.tb.Helper()
	fuse := pool.Must(os.OpenFile("/dev/fuse", os.O_RDWR, 0)).Or(h.tb)
	h.tb.Cleanup(func() { _ = fuse.Close() })
	h.MustExec("mkdir", "-p", dir)
	h.busybox([]*os.File{fuse}, "mount", "-t", "fuse", "-o", "fd=3,rootmode=40000,user_id=0,group_id=0,allow_other", "dead", dir)
	return func() {
		_ = fuse.Close()
		h.busybox(nil, "umount", "-l", dir)
	}
}

// MakeReadOnly keeps new files out of a directory, until heal is called.
func (h *Host) MakeReadOnly(dir string) (heal func()) {
	h.tb.Helper()
	h.busybox(nil, "mount", "-o", "bind", dir, dir)
	// This is refused while a job has a file open there.
	h.busybox(nil, "timeout", "60", "sh", "-c", `until mount -o remount,bind,ro "$0" "$0"; do sleep 0.05; done`, dir)
	return func() { h.busybox(nil, "umount", "-l", dir) }
}
