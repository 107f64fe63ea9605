package shell

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
)

// Process is the one at the far side of some [Ends].
type Process interface {
	// Wait returns how it ended, or why that is not known. It returns soon after HangUp.
	Wait() (events.Exit, error)
	// HangUp is for a process whose client is gone. When it returns, the process
	// is past taking the end of its input for the real one.
	HangUp()
}

// Serve copies between a client and a process until the client has the exit, or is gone. It closes the ends, and the stream.
func Serve(client *shellstream.Stream, ends *Ends, process Process) {
	var pumps, printing sync.WaitGroup
	defer pumps.Wait()
	defer ends.Close()
	pumps.Go(func() { ends.feed(client) })
	pumps.Go(func() { ends.followSizes(client) })
	for i, file := range ends.ours[1:] {
		if file != nil {
			printing.Go(func() { ends.print(client, file, i == 1) })
		}
	}
	exited := make(chan struct{})
	pumps.Go(func() {
		exit, err := process.Wait()
		close(exited)
		// Pipes are read to their end, as ssh does. A terminal has none while a process in the background holds it.
		if ends.Terminal() {
			_ = ends.ours[1].SetReadDeadline(time.Now())
		}
		printing.Wait()
		Finish(client, exit, err)
	})
	<-client.Done()
	select {
	case <-exited:
	default:
		process.HangUp()
	}
}

// Finish gives a client the exit, or else the error, and ends the stream once it has that.
func Finish(client *shellstream.Stream, exit events.Exit, err error) {
	last := api.ShellFrame{Exit: &exit}
	if err != nil {
		last = api.ShellFrame{Error: err.Error()}
	}
	if client.Send(last) == nil {
		client.Flush()
	}
	client.End(shellstream.ErrLeft)
}

func (e *Ends) followSizes(client *shellstream.Stream) {
	for {
		select {
		case size := <-client.Sizes():
			e.resize(size)
		case <-client.Done():
			return
		}
	}
}

// feed passes the client's input on. What the process no longer takes is dropped.
func (e *Ends) feed(client *shellstream.Stream) {
	for {
		frame, err := client.Receive()
		if err != nil {
			return
		}
		_, _ = e.ours[0].Write(frame.Stdin)
		if frame.StdinEnd && e.Terminal() {
			e.typeEnd(client.Done())
		} else if frame.StdinEnd {
			_ = e.ours[0].Close()
		}
	}
}

// typeEnd keeps typing Ctrl-D. A terminal's input has no end of its own, and a
// Ctrl-D is spent on one read, or lost when a program changes the terminal's mode.
func (e *Ends) typeEnd(done <-chan struct{}) {
	const ctrlD, every = 4, 200 * time.Millisecond
	for {
		select {
		case <-done:
			return
		case <-time.After(every):
			_, _ = e.ours[0].Write([]byte{ctrlD})
		}
	}
}

func (e *Ends) print(client *shellstream.Stream, file *os.File, isStderr bool) {
	buffer := make([]byte, api.MaxShellData)
	send := func(n int) bool {
		frame := api.ShellFrame{Stdout: slices.Clone(buffer[:max(n, 0)])}
		if isStderr {
			frame.Stdout, frame.Stderr = nil, frame.Stdout
		}
		return n > 0 && client.Send(frame) == nil
	}
	n, err := file.Read(buffer)
	for send(n) {
		n, err = file.Read(buffer)
	}
	// What the terminal held at the exit is far less than this, and the rest is from the background.
	const mostLeft = 1 << 20
	for left := mostLeft; left > 0 && errors.Is(err, os.ErrDeadlineExceeded); left -= n {
		n = 0
		if e.withMaster(func(fd int) { n, _ = unix.Read(fd, buffer) }); !send(n) {
			return
		}
	}
}
