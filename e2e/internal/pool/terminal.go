package pool

import (
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal is a command on a real pty, as its user's window has it.
type Terminal struct {
	*Process
	tb           testing.TB
	master, line *os.File
	printed      chan struct{}
	// seen is how much of the output Expect has passed.
	seen int
}

// SpawnOnTerminal starts a program on a terminal of 24 rows and 80 columns.
func SpawnOnTerminal(tb testing.TB, dir string, env []string, program string, args ...string) *Terminal {
	tb.Helper()
	master, line, err := pty.Open()
	Must(0, err).Or(tb)
	p := &Process{cmd: exec.Command(program, args...), exited: make(chan struct{})}
	t := &Terminal{Process: p, tb: tb, master: master, line: line, printed: make(chan struct{}, 1)}
	t.Resize(24, 80)
	p.cmd.Dir, p.cmd.Env = dir, Environ(append([]string{"TERM=vt100", "SHELL=/bin/sh"}, env...)...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = line, line, line, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	Must(0, p.cmd.Start()).Or(tb)
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	go t.read()
	tb.Cleanup(func() {
		p.Stop(tb)
		_, _ = line.Close(), master.Close()
		if tb.Failed() {
			tb.Logf("the terminal of %s:\n%s", p.cmd, p.Output())
		}
	})
	return t
}

func (t *Terminal) read() {
	for buffer := make([]byte, 32<<10); ; {
		n, err := t.master.Read(buffer)
		if err != nil {
			return
		}
		_, _ = t.output.Write(buffer[:n])
		select {
		case t.printed <- struct{}{}:
		default:
		}
	}
}

// Type presses keys.
func (t *Terminal) Type(keys string) {
	t.tb.Helper()
	Must(t.master.WriteString(keys)).Or(t.tb)
}

// Expect waits until what follows the last match has a pattern, and returns its groups.
func (t *Terminal) Expect(pattern string) []string {
	t.tb.Helper()
	wanted := regexp.MustCompile(pattern)
	for timeout := time.After(Patience); ; {
		fresh := t.Output()[t.seen:]
		if at := wanted.FindStringIndex(fresh); at != nil {
			t.seen += at[1]
			return wanted.FindStringSubmatch(fresh)[1:]
		}
		select {
		case <-t.printed:
		case <-timeout:
			t.tb.Fatalf("the terminal does not show %s", pattern)
		}
	}
}

// Resize changes the window's size.
func (t *Terminal) Resize(rows, columns uint16) {
	t.tb.Helper()
	Must(0, pty.Setsize(t.master, &pty.Winsize{Rows: rows, Cols: columns})).Or(t.tb)
}

// Raw reports whether the terminal passes keys as they are.
func (t *Terminal) Raw() bool {
	t.tb.Helper()
	return Must(unix.IoctlGetTermios(int(t.line.Fd()), unix.TCGETS)).Or(t.tb).Lflag&unix.ICANON == 0
}
