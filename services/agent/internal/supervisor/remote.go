package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
)

const (
	// LongestWait is how long a call waits for output before it is answered without.
	LongestWait = 30 * time.Second
	// ChunkSize is the most that one read of a stream takes.
	ChunkSize = 64 << 10
	// readAhead is how many reads of a command's output may wait for a call.
	readAhead = 4
	// maxRemotes bounds what one family can make the supervisor hold.
	maxRemotes = 256
)

// Call is one thing to do about a further command in a family. One field beside Name is set. Each is
// safe to repeat, and the supervisor has the command's pipes, so the command outlasts any agent.
type Call struct {
	Name  string
	Start *Command
	// Input and Output count from 1. Input brings Data, or without any ends the command's input.
	Input  int
	Data   []byte
	Output int
	// Close hangs up on the command.
	Close bool

	// files are those of a [Visit]. They travel beside the call.
	files []*os.File
}

// Answer answers a call.
type Answer struct {
	Error          string
	Stdout, Stderr []byte
	// Exited and Exit come with the last of the output.
	Exited bool
	Exit   events.Exit
}

const commandOver = "the command is over"

func failure(err error) Answer {
	if err == nil {
		return Answer{}
	}
	return Answer{Error: err.Error()}
}

// remote is a command that calls have started.
type remote struct {
	// pipes are this end of stdin, stdout and stderr.
	pipes [3]*os.File
	// printed has the output as it comes, and last of all what ending had.
	printed, ending chan Answer
	closed          chan struct{}

	feeding sync.Mutex
	fed     int

	// turn is held while a call waits for output. The last answer is kept, to be given again.
	turn     sync.Mutex
	answered int
	answer   Answer
}

// call answers at once what cannot wait, and the rest from outside the loop.
func (s *server) call(f *family, id callID, c *Call, files []int) {
	r, known := f.remotes[c.Name]
	var answer Answer
	switch {
	case c.Start != nil && known:
	case c.Start != nil:
		answer = failure(s.startRemote(f, c, files))
	case c.Close:
		f.hangUp(c.Name)
	case r == nil:
		answer.Error = commandOver
	case c.Input > 0:
		go func() { s.answers <- notice{ID: id, Answer: new(failure(r.feed(c)))} }()
		return
	default:
		go func() { s.answers <- notice{ID: id, Answer: new(r.output(c.Output))} }()
		return
	}
	s.tell(notice{ID: id, Answer: &answer})
}

func (s *server) startRemote(f *family, c *Call, files []int) error {
	if f.dying {
		return ErrKilled
	} else if f.open >= maxRemotes {
		return fmt.Errorf("it already runs %d commands, which is the limit", maxRemotes)
	}
	r := &remote{printed: make(chan Answer, readAhead), ending: make(chan Answer, 1), closed: make(chan struct{})}
	if len(files) > 0 {
		return s.startGuest(f, c, r, files)
	}
	var theirs [3]*os.File
	defer closeFiles(&theirs)
	var faults [3]error
	theirs[0], r.pipes[0], faults[0] = os.Pipe()
	r.pipes[1], theirs[1], faults[1] = os.Pipe()
	r.pipes[2], theirs[2], faults[2] = os.Pipe()
	err := errors.Join(faults[:]...)
	for i, who := 0, c.Start.Credential; i < len(theirs) && err == nil && who != nil; i++ {
		// Or the command could not open /dev/stdout.
		err = theirs[i].Chown(int(who.Uid), int(who.Gid))
	}
	var pid int
	if err == nil {
		pid, err = s.spawn(f, c.Start, []int{int(theirs[0].Fd()), int(theirs[1].Fd()), int(theirs[2].Fd())})
	}
	if err != nil {
		closeFiles(&r.pipes)
		return err
	}
	f.addRemote(c.Name, pid, r)
	return nil
}

func (f *family) addRemote(name string, pid int, r *remote) {
	f.roots[pid].remote = r
	f.setRemote(name, r)
	f.open++
	go r.watch()
}

func (f *family) setRemote(name string, r *remote) {
	if f.remotes == nil {
		f.remotes = map[string]*remote{}
	}
	f.remotes[name] = r
}

func (f *family) hangUp(name string) {
	r := f.remotes[name]
	if f.setRemote(name, nil); r == nil {
		return
	}
	f.open--
	for pid, c := range f.roots {
		if c.remote == r {
			signalGroup(pid, syscall.SIGHUP)
		}
	}
	close(r.closed)
	closeFiles(&r.pipes)
}

func closeFiles(files *[3]*os.File) {
	for _, file := range files {
		_ = file.Close() // it may be nil, or closed
	}
}

// end takes the command's exit, or why it has none. Only the first counts.
func (r *remote) end(exit events.Exit, errno syscall.Errno) {
	last := Answer{Exited: true, Exit: exit}
	if errno != 0 {
		last = failure(fmt.Errorf("the command did not run to its end: %w", errno))
	}
	select {
	case r.ending <- last:
	default:
	}
}

// watch waits, as ssh does, for the end of both streams as well as for the exit.
func (r *remote) watch() {
	var streams sync.WaitGroup
	streams.Go(func() { r.read(r.pipes[1], func(data []byte) Answer { return Answer{Stdout: data} }) })
	r.read(r.pipes[2], func(data []byte) Answer { return Answer{Stderr: data} })
	streams.Wait()
	select {
	case last := <-r.ending:
		r.offer(last)
	case <-r.closed:
	}
}

func (r *remote) read(pipe *os.File, wrap func([]byte) Answer) {
	for buffer := make([]byte, ChunkSize); ; {
		n, err := pipe.Read(buffer)
		if err != nil {
			return
		}
		r.offer(wrap(slices.Clone(buffer[:n])))
	}
}

func (r *remote) offer(piece Answer) {
	select {
	case r.printed <- piece:
	case <-r.closed:
	}
}

func (r *remote) output(number int) Answer {
	r.turn.Lock()
	defer r.turn.Unlock()
	if number <= r.answered {
		return r.answer
	}
	var answer Answer
	select {
	case answer = <-r.printed:
	case <-time.After(LongestWait):
	case <-r.closed:
		return failure(ErrKilled)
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
func (r *remote) feed(c *Call) error {
	r.feeding.Lock()
	defer r.feeding.Unlock()
	if c.Input <= r.fed {
		return nil
	}
	r.fed = c.Input
	if len(c.Data) == 0 {
		return r.pipes[0].Close()
	}
	_, err := r.pipes[0].Write(c.Data)
	return err
}
