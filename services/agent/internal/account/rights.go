package account

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// Do calls work with the account's rights in place of the agent's. They are
// those of one thread, so work must start no goroutine that touches files.
func (a *Account) Do(work func() error) error {
	if a.Credential == nil {
		return work()
	}
	groups, err := unix.Getgroups()
	if err != nil {
		return err
	}
	gid := os.Getegid()
	theirs := make([]int, len(a.Credential.Groups))
	for i, group := range a.Credential.Groups {
		theirs[i] = int(group)
	}
	runtime.LockOSThread()
	defer func() {
		if err := errors.Join(setEffective(unix.SYS_SETRESUID, 0), setEffective(unix.SYS_SETRESGID, gid), unix.Setgroups(groups)); err != nil {
			// Other goroutines must never run on this thread. It ends with this one.
			return
		}
		runtime.UnlockOSThread()
	}()
	err = errors.Join(unix.Setgroups(theirs), setEffective(unix.SYS_SETRESGID, int(a.Credential.Gid)), setEffective(unix.SYS_SETRESUID, int(a.Credential.Uid)))
	if err != nil {
		return fmt.Errorf("cannot act as %s: %w", a.Name, err)
	}
	return work()
}

// setEffective changes this thread alone, where package syscall would change all.
func setEffective(call uintptr, id int) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := syscall.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return errno
	}
	return nil
}

// Give makes the account the owner of a file that the agent made.
func (a *Account) Give(path string) error {
	if a.Credential == nil {
		return nil
	}
	return os.Lchown(path, int(a.Credential.Uid), int(a.Credential.Gid))
}

// Open opens a path that a job named. Call it inside [Account.Do]. It does not
// wait for the other end of a FIFO, nor follow /proc/self/fd into the agent's own files.
func Open(path string, flags int) (*os.File, error) { return open(path, flags, 0o666) }

// Create is [Open] with O_CREAT. A file that it makes has the mode that a job's umask gives, if there is one.
func Create(path string, flags int, umask events.Umask) (*os.File, error) {
	bits, own := umask.Bits()
	mode := 0o666 &^ bits
	// The agent's own umask, usually 022, would take from a mode that is more open.
	if own && mode&0o022 != 0 {
		if file, err := open(path, flags|os.O_CREATE|os.O_EXCL, mode); err == nil {
			_ = file.Chmod(mode) // Some filesystems have no modes.
			return file, nil
		}
	}
	return open(path, flags|os.O_CREATE, mode)
}

func open(path string, flags int, mode os.FileMode) (*os.File, error) {
	flags |= unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY
	how := unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.O_CREAT != 0 {
		how.Mode = uint64(mode)
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if errors.Is(err, unix.ENOSYS) { // before Linux 5.6
		fd, err = unix.Open(path, flags, uint32(mode))
	}
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, false); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), path), nil
}
