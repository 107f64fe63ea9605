package agent

import (
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
)

// mostLogCalls bounds an owner's calls on job event logs. Each that a dead mount blocks takes a thread.
const mostLogCalls = 256

// logCall is a write to a job event log that is under way. Its error is set when done is closed.
type logCall struct {
	began time.Time
	done  chan struct{}
	err   error
}

func (c *logCall) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

type ownedPath struct {
	owner events.UserName
	path  string
}

// logCalls has the calls at or below each path, oldest first. A file has room for one. A directory
// has room for fewer than its parent, so those that one dead mount blocks leave room beside it.
// Where a mount begins cannot be asked, since the question would block too.
type logCalls struct {
	mu    sync.Mutex
	below map[ownedPath][]*logCall
}

// places returns the directories that lead to a file, from the root down, and then the file.
func (file ownedPath) places() (places []ownedPath) {
	for at := range len(file.path) {
		if file.path[at] == '/' {
			places = append(places, ownedPath{file.owner, file.path[:at+1]})
		}
	}
	return append(places, file)
}

// begin returns a new call, or else the newest of those that leave no room for it.
func (l *logCalls) begin(file ownedPath) (call *logCall, mine bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	places := file.places()
	for depth, place := range slices.Backward(places) {
		if calls := l.below[place]; len(calls) > 0 && (place == file || len(calls) >= mostLogCalls/(2*depth+1)) {
			return calls[len(calls)-1], false
		}
	}
	if l.below == nil {
		l.below = map[ownedPath][]*logCall{}
	}
	call = &logCall{began: time.Now(), done: make(chan struct{})}
	for _, place := range places {
		l.below[place] = append(l.below[place], call)
	}
	return call, true
}

func (l *logCalls) end(file ownedPath, call *logCall, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, place := range file.places() {
		if l.below[place] = slices.DeleteFunc(l.below[place], func(c *logCall) bool { return c == call }); len(l.below[place]) == 0 {
			delete(l.below, place)
		}
	}
	call.err = err
	close(call.done)
}
