package supervisor

import (
	"cmp"
	"context"
	"encoding/gob"
	"net"
	"os"
	"runtime"
	"sync"
	"time"
)

// forgetWithin is how long the news that a family is forgotten waits for a request to go with.
const forgetWithin = 100 * time.Millisecond

// link is the agent's connection to one supervisor process.
type link struct {
	process *os.Process
	conn    *net.UnixConn
	in      *receiver
	decoder *gob.Decoder
	// over is closed when it and all its processes are dead, or are left to another agent.
	over chan struct{}

	sending sync.Mutex
	sender  *sender

	mu        sync.Mutex
	families  map[familyID]*Family // nil once it has died
	calls     map[callID]chan Answer
	lastCall  callID
	forgotten []familyID
	flush     *time.Timer
	detached  bool
}

func newLink(conn *net.UnixConn) *link {
	in := &receiver{conn: conn}
	return &link{
		conn: conn, in: in, decoder: gob.NewDecoder(in), over: make(chan struct{}), sender: newSender(conn),
		families: map[familyID]*Family{}, calls: map[callID]chan Answer{},
		// The answer to an earlier agent's call may still come.
		lastCall: callID(Now()),
	}
}

func (l *link) dead() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.families == nil
}

func (l *link) add(f *Family) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.families == nil {
		f.take(&notice{Gone: true, Fate: Abandoned})
	} else {
		l.families[f.id] = f
	}
}

// send kills a supervisor that it cannot reach, which ends its families. It passes over nil files.
func (l *link) send(r *request, files ...*os.File) {
	var fds []int
	for _, file := range files {
		if file != nil {
			fds = append(fds, int(file.Fd()))
		}
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	detached := l.detached
	r.Files, r.Forget, l.forgotten = len(fds), l.forgotten, nil
	l.mu.Unlock()
	if !detached && l.sender.send(r, fds) != nil {
		_ = l.process.Kill()
	}
	runtime.KeepAlive(files)
}

func (l *link) forget(id familyID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.forgotten = append(l.forgotten, id); l.flush != nil {
		return
	}
	l.flush = time.AfterFunc(forgetWithin, func() {
		l.mu.Lock()
		l.flush = nil
		l.mu.Unlock()
		l.send(&request{Verb: verbForget})
	})
}

func (l *link) ask(ctx context.Context, r *request, files ...*os.File) Answer {
	answers := make(chan Answer, 1)
	l.mu.Lock()
	l.lastCall++
	r.ID, l.calls[l.lastCall] = l.lastCall, answers
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, r.ID)
	}()
	l.send(r, files...)
	select {
	case answer := <-answers:
		return answer
	case <-l.over:
		return failure(ErrKilled)
	case <-ctx.Done():
		return failure(ctx.Err())
	}
}

func (l *link) detach() {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.detached = true
	_ = l.conn.Close()
}

// receive takes in notices until the connection ends, and returns the families that are not gone.
func (l *link) receive() (left map[familyID]*Family, detached bool) {
	for {
		var batch []notice
		if l.decoder.Decode(&batch) != nil {
			break
		}
		l.deliver(batch)
	}
	_ = l.conn.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	left, l.families = l.families, nil
	return left, l.detached
}

func (l *link) deliver(batch []notice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range batch {
		n := &batch[i]
		if answers := l.calls[n.ID]; answers != nil {
			answers <- *cmp.Or(n.Answer, new(Answer))
		} else if f := l.families[n.Family]; f != nil {
			if f.take(n); n.Gone {
				delete(l.families, n.Family)
			}
		}
	}
}
