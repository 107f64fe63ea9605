// Package terminal lends a command's own streams to a process in a job.
package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
	"github.com/roost-sched/roost/sdk"
)

// signalBase plus a signal's number is the status of a process that it ended.
const signalBase = 128

// Local is a command's streams.
type Local struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// descriptor returns that of a stream which is a terminal, or -1.
func descriptor(stream any) int {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return int(file.Fd())
	}
	return -1
}

// Attended reports whether all three are terminals, so that one in the job alters no data.
func (l Local) Attended() bool {
	return descriptor(l.Stdin) >= 0 && descriptor(l.Stdout) >= 0 && descriptor(l.Stderr) >= 0
}

func (l Local) size() api.WindowSize {
	for _, fd := range []int{descriptor(l.Stdin), descriptor(l.Stdout), descriptor(l.Stderr)} {
		if columns, rows, err := term.GetSize(fd); err == nil {
			return api.WindowSize{Rows: uint16(rows), Columns: uint16(columns)}
		}
	}
	return api.WindowSize{}
}

// Lend calls use with the streams. With tty, every key goes to the job from the
// moment of the connection, Ctrl-C too, and the terminal is as it was when Lend returns.
func (l Local) Lend(tty bool, use func(sdk.Streams) (events.Exit, error)) (events.Exit, error) {
	streams := sdk.Streams{Stdin: l.Stdin, Stdout: l.Stdout, Stderr: l.Stderr}
	if !tty {
		return use(streams)
	}
	changes, sizes, over := make(chan os.Signal, 1), make(chan api.WindowSize), make(chan struct{})
	signal.Notify(changes, syscall.SIGWINCH)
	defer signal.Stop(changes)
	defer close(over)
	go l.followSize(changes, sizes, over)
	streams.Terminal, streams.Resize, streams.Environment = &api.Terminal{Type: os.Getenv("TERM"), WindowSize: l.size()}, sizes, preferences()
	var before *term.State
	streams.Connected = func() { before, _ = term.MakeRaw(descriptor(l.Stdin)) } // The input may be a pipe.
	defer func() {
		if before != nil {
			_ = term.Restore(descriptor(l.Stdin), before) // It may have hung up.
		}
	}()
	return use(streams)
}

func (l Local) followSize(changes <-chan os.Signal, sizes chan<- api.WindowSize, over <-chan struct{}) {
	var due chan<- api.WindowSize
	for {
		select {
		case <-changes:
			due = sizes
		case due <- l.size():
			due = nil
		case <-over:
			return
		}
	}
}

// preferences are the variables that make a terminal feel like the user's own.
func preferences() map[string]string {
	variables := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains([]string{"SHELL", "COLORTERM", "LANG", "LC_CTYPE", "LC_ALL"}, name) {
			variables[name] = strings.ToValidUTF8(value, "")
		}
	}
	variables[shellstream.ShellVariable] = variables["SHELL"]
	return variables
}

// Shell runs a process in a job, and returns the status with which the command should exit.
// A signal to the command hangs up on the process, and gives an [Interruption] beside its status.
func (l Local) Shell(ctx context.Context, client *sdk.Client, id events.JobID, options sdk.ShellOptions, tty bool) (status int, _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		// A second signal need not wait for an output that nobody reads.
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(Interruption(number))
		case <-ctx.Done():
		}
	}()
	exit, err := l.Lend(tty, func(streams sdk.Streams) (events.Exit, error) {
		options.Streams = streams
		return client.Shell(ctx, id, options)
	})
	if errors.Is(err, syscall.EPIPE) {
		cancel(Interruption(syscall.SIGPIPE))
	}
	if received, ok := errors.AsType[Interruption](context.Cause(ctx)); ok {
		exit, err = events.Exit{Signal: int(received)}, received
	}
	if exit.Signal != 0 {
		return signalBase + exit.Signal, err
	}
	return exit.Code, err
}

// Interruption is a signal that ended a command's wait.
type Interruption syscall.Signal

// Error names the signal.
func (i Interruption) Error() string { return syscall.Signal(i).String() }
