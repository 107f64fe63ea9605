// Package shell connects a process of a job to a client: through a terminal, or through pipes.
package shell

import (
	"cmp"
	"errors"
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
)

// Ends are both ends of a process's stdin, stdout and stderr. One that the client has no part in is nil.
type Ends struct {
	// Theirs are the process's. Whoever starts it closes them then.
	Theirs [3]*os.File
	// ours has a terminal's master as its first two.
	ours [3]*os.File
}

// Terminal reports whether the ends are those of one.
func (e *Ends) Terminal() bool { return e.ours[0] == e.ours[1] }

// OpenPipes makes so many, from stdin on, for an account, which is nil for the agent's own.
func OpenPipes(count int, who *syscall.Credential) (_ *Ends, err error) {
	e := new(Ends)
	for i := 0; i < count && err == nil; i++ {
		if e.ours[i], e.Theirs[i], err = os.Pipe(); i == 0 {
			e.ours[i], e.Theirs[i] = e.Theirs[i], e.ours[i]
		}
	}
	return e.give(who, err)
}

// OpenTerminal makes one that only the account can open.
func OpenTerminal(size api.WindowSize, who *syscall.Credential) (*Ends, error) {
	master, terminal, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer master.Close()
	e := &Ends{Theirs: [3]*os.File{terminal, terminal, terminal}}
	// A copy that does not block is one that Close and deadlines can interrupt.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return e.give(who, err)
	}
	err = errors.Join(unix.SetNonblock(fd, true), terminal.Chmod(0o600), eraseWholeCharacters(fd))
	e.ours[0] = os.NewFile(uintptr(fd), "terminal")
	e.ours[1] = e.ours[0]
	e.resize(size)
	return e.give(who, err)
}

func eraseWholeCharacters(terminal int) error {
	modes, err := unix.IoctlGetTermios(terminal, unix.TCGETS)
	if err != nil {
		return err
	}
	modes.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(terminal, unix.TCSETS, modes)
}

// give lets the process open its ends again, as /dev/stdin and the like. After an error it closes all.
func (e *Ends) give(who *syscall.Credential, err error) (*Ends, error) {
	for _, file := range e.Theirs {
		if file != nil && who != nil && err == nil {
			err = file.Chown(int(who.Uid), int(who.Gid))
		}
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// withMaster does nothing once the terminal is closed.
func (e *Ends) withMaster(do func(fd int)) {
	if raw, err := e.ours[0].SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { do(int(fd)) })
	}
}

func (e *Ends) resize(size api.WindowSize) {
	const rows, columns = 24, 80
	e.withMaster(func(fd int) {
		// It fails only for a pipe, which has no size.
		_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: cmp.Or(size.Rows, rows), Col: cmp.Or(size.Columns, columns)})
	})
}

// CloseTheirs closes the agent's copies of the process's ends.
func (e *Ends) CloseTheirs() { closeAll(e.Theirs) }

// Close closes all. A process that still runs reads the end of its input.
func (e *Ends) Close() {
	closeAll(e.Theirs)
	closeAll(e.ours)
}

func closeAll(files [3]*os.File) {
	for _, file := range files {
		_ = file.Close() // it may be nil, or closed
	}
}
