package container

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// holdOpen is the first process of Podman's container. It is root there, since runc starts no other user where an
// account has one id. So it starts a process in namespaces where the account has its own ids and no capability, and
// cannot undo a mount. It names that in a file, or else says why not. Its arguments are the pid of the process that
// will join, the uid, the gid, and the command for this binary.
func holdOpen(ready string, args []string) error {
	const numbers = 3
	if len(args) <= numbers {
		return errors.New("too few arguments")
	}
	uid, _ := strconv.Atoi(args[1])
	gid, _ := strconv.Atoi(args[2])
	if uid == 0 {
		return errors.Join(os.WriteFile(ready, fmt.Appendln(nil, os.Getpid()), 0o600), awaitEntry(args[0]))
	}
	pid, err := syscall.ForkExec(args[numbers], append(args[numbers:], string(await), args[0]), &syscall.ProcAttr{Sys: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, Size: 1}}, GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, Size: 1}},
	}})
	if err != nil {
		return os.WriteFile(ready, fmt.Appendln(nil, "cannot make a user namespace in the container:", err), 0o600)
	}
	if err := os.WriteFile(ready, fmt.Appendln(nil, pid), 0o600); err != nil {
		return err
	}
	// Podman takes a container that ends before it has looked for one that failed.
	_, err = unix.Wait4(pid, nil, 0, nil)
	return err
}

// awaitEntry keeps this process's namespaces in being until another has joined them, or is gone.
func awaitEntry(other string) error {
	pid, err := strconv.Atoi(other)
	for own := mountNamespace(os.Getpid()); err == nil && mountNamespace(pid) != own && !errors.Is(unix.Kill(pid, 0), unix.ESRCH); {
		time.Sleep(10 * time.Millisecond)
	}
	return err
}
