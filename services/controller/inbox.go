package controller

import (
	"sync"

	"github.com/roost-sched/roost/services/internal/log/bus"
)

// inbox holds the requests that the leader has yet to look at. Senders never block.
type inbox struct {
	// ready has a value while there may be messages.
	ready chan struct{}

	mu       sync.Mutex
	messages []message
	closed   bool
}

type message struct {
	request *bus.Request
	reply   func(bus.Reply)
}

func (in *inbox) put(request *bus.Request, reply func(bus.Reply)) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return false
	}
	in.messages = append(in.messages, message{request, reply})
	in.signal()
	return true
}

func (in *inbox) signal() {
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *inbox) take(limit int) []message {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.messages
	if in.messages = nil; len(taken) > limit {
		taken, in.messages = taken[:limit], taken[limit:]
		in.signal()
	}
	return taken
}

// close returns the messages that are left, and lets no more in.
func (in *inbox) close() []message {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	return in.messages
}
