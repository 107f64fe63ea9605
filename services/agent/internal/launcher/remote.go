package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

const (
	// LongestWait is how long a step waits for output before it is answered without.
	LongestWait = 30 * time.Second
	// backlog is how many reads of a command's output may wait for the launcher.
	backlog = 4
)

// remote is a command that a launcher has started on this node.
type remote struct {
	process *supervisor.Process
	// pipes are this end of stdin, stdout and stderr.
	pipes [3]*os.File
	// printed has the output as it comes, and last of all the exit.
	printed chan Result
	closed  chan struct{}
	readers sync.WaitGroup

	feeding sync.Mutex
	fed     int

	// turn is held while a step waits for output. The last answer is kept, to be given again.
	turn     chan struct{}
	answered int
	answer   Result
}

func startRemote(family driver.Processes, command supervisor.Command) (*remote, error) {
	r := &remote{printed: make(chan Result, backlog), closed: make(chan struct{}), turn: make(chan struct{}, 1)}
	var theirs [3]*os.File
	defer closeFiles(&theirs)
	var faults [3]error
	theirs[0], r.pipes[0], faults[0] = os.Pipe()
	r.pipes[1], theirs[1], faults[1] = os.Pipe()
	r.pipes[2], theirs[2], faults[2] = os.Pipe()
	err := errors.Join(faults[:]...)
	for i := 0; i < len(theirs) && err == nil && command.Credential != nil; i++ {
		// Or the command could not open /dev/stdout.
		err = theirs[i].Chown(int(command.Credential.Uid), int(command.Credential.Gid))
	}
	if err != nil {
		closeFiles(&r.pipes)
		return nil, err
	}
	r.process = family.Start(command, theirs[:])
	r.readers.Go(r.watch)
	return r, nil
}

func closeFiles(files *[3]*os.File) {
	for _, file := range files {
		_ = file.Close() // it may be nil, or closed
	}
}

// watch waits, as ssh does, for the end of both streams as well as for the exit.
func (r *remote) watch() {
	var streams sync.WaitGroup
	streams.Go(func() { r.read(r.pipes[1], func(data []byte) Result { return Result{Stdout: data} }) })
	r.read(r.pipes[2], func(data []byte) Result { return Result{Stderr: data} })
	streams.Wait()
	select {
	case <-r.process.Done():
	case <-r.closed:
		return
	}
	if exit, err := r.process.Wait(); err != nil {
		r.offer(Failure(fmt.Errorf("the command did not run to its end: %w", err)))
	} else {
		r.offer(Result{Exit: &exit})
	}
}

func (r *remote) read(pipe *os.File, wrap func([]byte) Result) {
	for buffer := make([]byte, chunkSize); ; {
		n, err := pipe.Read(buffer)
		if err != nil {
			return
		}
		r.offer(wrap(slices.Clone(buffer[:n])))
	}
}

func (r *remote) offer(piece Result) {
	select {
	case r.printed <- piece:
	case <-r.closed:
	}
}

func (r *remote) output(ctx context.Context, number int) Result {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return Failure(ctx.Err())
	}
	if number <= r.answered {
		return r.answer
	}
	var answer Result
	select {
	case answer = <-r.printed:
	case <-time.After(LongestWait):
	case <-r.closed:
		return Failure(supervisor.ErrKilled)
	case <-ctx.Done():
		return Failure(ctx.Err())
	}
	for range len(r.printed) {
		more := <-r.printed
		more.Stdout, more.Stderr = append(answer.Stdout, more.Stdout...), append(answer.Stderr, more.Stderr...)
		answer = more
	}
	r.answered, r.answer = number, answer
	return answer
}

// feed waits until the command has read enough, or is gone.
func (r *remote) feed(input *Input) error {
	r.feeding.Lock()
	defer r.feeding.Unlock()
	if input.Number <= r.fed {
		return nil
	}
	r.fed = input.Number
	if len(input.Data) == 0 {
		return r.pipes[0].Close()
	}
	_, err := r.pipes[0].Write(input.Data)
	return err
}

func (r *remote) close() {
	select {
	case <-r.process.Done():
	default:
		r.process.Signal(syscall.SIGHUP)
	}
	close(r.closed)
	closeFiles(&r.pipes)
	r.readers.Wait()
}
