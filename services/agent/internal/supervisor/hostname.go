package supervisor

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// SetsHostnames reports whether this process, and so its supervisor, may give a command a hostname.
func SetsHostnames() bool {
	return statusOf(os.Getpid()).CapEff&(1<<unix.CAP_SYS_ADMIN) != 0
}

// withHostname calls fork on a thread whose children get a hostname of their own.
func withHostname(name string, fork func() (int, error)) (int, error) {
	if name == "" {
		return fork()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := unix.Open("/proc/thread-self/ns/uts", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(home)
	if err := unix.Unshare(unix.CLONE_NEWUTS); err != nil {
		return 0, err
	}
	// The thread must live on, or the child would get its Pdeathsig. The right that let it leave lets it return.
	defer func() { _ = unix.Setns(home, unix.CLONE_NEWUTS) }()
	if err := unix.Sethostname([]byte(name)); err != nil {
		return 0, err
	}
	return fork()
}
