package supervisor

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/roost-sched/roost/events"
)

// ErrKilled is the end of a process that its family's fate overtook.
var ErrKilled = errors.New("the job's processes were killed")

// Family is the agent's handle on the processes of one run.
type Family struct {
	link  *link
	id    familyID
	first *Process
	gone  chan struct{}

	mu        sync.Mutex
	processes map[processID]*Process // nil once it is gone
	started   processID
	usage     events.Usage
	measured  Instant
	fate      Fate
}

// Process is one that the agent asked for.
type Process struct {
	family *Family
	id     processID
	done   chan struct{}
	exit   events.Exit
	err    error
}

// First returns the process that founded the family.
func (f *Family) First() *Process { return f.first }

// Start adds a process, which shares the family's limits and dies with it. Its
// descriptors are copies of the files, which the caller may close at once.
func (f *Family) Start(command Command, files []*os.File) *Process {
	return f.start(&request{Verb: verbJoin, Command: command}, files)
}

// Holds reports whether a process is a member.
func (f *Family) Holds(pid int) bool {
	_, err := f.start(&request{Verb: verbVouch, PID: pid}, nil).Wait()
	return err == nil
}

func (f *Family) start(r *request, files []*os.File) *Process {
	f.mu.Lock()
	f.started++
	p := &Process{family: f, id: f.started, done: make(chan struct{})}
	if f.processes == nil {
		f.mu.Unlock()
		p.finish(events.Exit{}, ErrKilled)
		return p
	}
	f.processes[p.id] = p
	f.mu.Unlock()
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	r.Family, r.Process = f.id, p.id
	f.link.send(r, fds...)
	runtime.KeepAlive(files)
	return p
}

func (f *Family) take(n *notice) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.usage = n.Usage
	if n.Process == 0 {
		f.measured = Now()
	}
	if p := f.processes[n.Process]; p != nil {
		delete(f.processes, p.id)
		if n.Errno != 0 {
			p.finish(n.Exit, n.Errno)
		} else {
			p.finish(n.Exit, nil)
		}
	}
	if n.Gone {
		for _, p := range f.processes {
			p.finish(events.Exit{}, ErrKilled)
		}
		f.processes, f.fate = nil, n.Fate
		close(f.gone)
	}
}

// Stop sends a signal to the group of each process that was started. The
// family ends with the last of those processes.
func (f *Family) Stop(signal syscall.Signal) {
	f.link.send(&request{Verb: verbStop, Family: f.id, Signal: signal})
}

// Drain has the family end with its last member, daemons too.
func (f *Family) Drain() { f.link.send(&request{Verb: verbDrain, Family: f.id}) }

// SignalAll sends a signal to every member, daemons too.
func (f *Family) SignalAll(signal syscall.Signal) {
	f.link.send(&request{Verb: verbSignalAll, Family: f.id, Signal: signal})
}

// Kill ends the family.
func (f *Family) Kill() { f.link.send(&request{Verb: verbKill, Family: f.id}) }

// Gone is closed when no member is left.
func (f *Family) Gone() <-chan struct{} { return f.gone }

// Fate says why the family is gone.
func (f *Family) Fate() Fate {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fate
}

// Usage is what the family had consumed when it was last measured.
func (f *Family) Usage() events.Usage {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.usage
}

// Measured is when that was, or 0 for a family that is too young.
func (f *Family) Measured() Instant {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.measured
}

func (p *Process) finish(exit events.Exit, err error) {
	p.exit, p.err = exit, err
	close(p.done)
}

// Done is closed when the process has ended, or could not start.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the process's exit. The error is [ErrKilled], or the
// [syscall.Errno] that kept it from starting.
func (p *Process) Wait() (events.Exit, error) {
	<-p.done
	return p.exit, p.err
}

// Signal sends a signal to the process's group.
func (p *Process) Signal(signal syscall.Signal) {
	p.family.link.send(&request{Verb: verbSignal, Family: p.family.id, Process: p.id, Signal: signal})
}
