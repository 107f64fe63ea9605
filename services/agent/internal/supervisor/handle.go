package supervisor

import (
	"context"
	"errors"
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
	first Process
	gone  chan struct{}

	mu       sync.Mutex
	usage    events.Usage
	fate     Fate
	measured Instant
	blocked  bool
}

// Process is the one that founded a family.
type Process struct {
	family *Family
	done   chan struct{}
	ended  bool
	exit   events.Exit
	err    error
}

func newFamily(l *link, id familyID) *Family {
	f := &Family{link: l, id: id, gone: make(chan struct{})}
	f.first = Process{family: f, done: make(chan struct{})}
	return f
}

// First returns the process that founded the family.
func (f *Family) First() *Process { return &f.first }

// Call starts a further command, which shares the family's limits and dies with it, or talks to one.
// If ctx ends first, the answer is worthless and the call can be repeated.
func (f *Family) Call(ctx context.Context, call *Call) Answer {
	return f.link.ask(ctx, &request{Verb: verbCall, Family: f.id, Call: call}, call.files...)
}

// Holds reports whether a process is a member.
func (f *Family) Holds(ctx context.Context, pid int) bool {
	return f.link.ask(ctx, &request{Verb: verbVouch, Family: f.id, PID: pid}).Error == ""
}

// Note leaves something with the family, for the next agent.
func (f *Family) Note(key string, note []byte) {
	f.link.send(&request{Verb: verbNote, Family: f.id, Key: key, Note: note})
}

// Forget says of a family that is gone that no later agent needs to hear of it.
func (f *Family) Forget() { f.link.forget(f.id) }

func (f *Family) take(n *notice) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.usage, f.blocked = n.Usage, n.Blocked
	switch {
	case !n.Ended:
		f.measured = Now()
	case n.Errno != 0:
		f.first.finish(events.Exit{}, n.Errno)
	default:
		f.first.finish(n.Exit, nil)
	}
	if n.Gone {
		f.first.finish(events.Exit{}, ErrKilled)
		f.fate = n.Fate
		close(f.gone)
	}
}

// Blocked reports whether the first process, when it was last measured, still waited to become its command.
func (f *Family) Blocked() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.blocked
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
	if !p.ended {
		p.ended, p.exit, p.err = true, exit, err
		close(p.done)
	}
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
	p.family.link.send(&request{Verb: verbSignal, Family: p.family.id, Signal: signal})
}
