// Package shellstream is one end of a shell's frames, for the SDK and the agent alike.
//
// A stream outlasts its connections: it delivers numbered frames once and in
// order, or fails. It holds a window of them each way, so a slow reader slows
// the writer, while signs of life and window sizes still pass.
package shellstream

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/api"
)

// Patience is how long a stream goes on without word from its other end.
const Patience = time.Minute

// How a stream ends, unless [Stream.End] says otherwise.
var (
	ErrLost = errors.New("the connection was lost")
	ErrLeft = errors.New("the client has left")
)

// ShellVariable names the shell that a client prefers. SHELL would not do: a gang has that set for mpirun.
const ShellVariable = "ROOST_SHELL"

// DefaultCommand starts that shell if the job's host or image has it.
func DefaultCommand() []string {
	return []string{"/bin/sh", "-c", `for s in "${` + ShellVariable + `:-bash}" bash sh; do command -v "$s" >/dev/null && exec "$s"; done`}
}

// Stream is safe for concurrent use.
type Stream struct {
	// afterClose is the patience after the other end has closed its connection.
	afterClose time.Duration
	sizes      chan api.WindowSize
	done       chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	// unacked follow the frame acked, and inbox follows the frame taken.
	unacked, inbox []api.ShellFrame
	acked, taken   int64
	size           *api.WindowSize
	leaving        bool
	current        *connection
	despair        *time.Timer
	ended          error
}

// New returns a stream without a connection. It waits for a new one for afterClose
// if the other end closed the last, and for [Patience] if that broke.
func New(afterClose time.Duration) *Stream {
	s := &Stream{afterClose: afterClose, sizes: make(chan api.WindowSize, 1), done: make(chan struct{})}
	s.changed.L = &s.mu
	return s
}

// Send numbers a frame and takes it over. It waits while the window is full.
func (s *Stream) Send(frame api.ShellFrame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unacked) == api.ShellWindow && s.ended == nil {
		s.changed.Wait()
	}
	if s.ended != nil {
		return s.ended
	}
	frame.N = s.sent() + 1
	s.unacked = append(s.unacked, frame)
	s.changed.Broadcast()
	return nil
}

func (s *Stream) sent() int64 { return s.acked + int64(len(s.unacked)) }

// Flush waits until the other end has taken all that was sent, or the stream ends.
func (s *Stream) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unacked) > 0 && s.ended == nil {
		s.changed.Wait()
	}
}

// Receive returns the next numbered frame. Those that have arrived come before the stream's end.
func (s *Stream) Receive() (api.ShellFrame, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.inbox) == 0 {
		if s.ended != nil {
			return api.ShellFrame{}, s.ended
		}
		s.changed.Wait()
	}
	frame := s.inbox[0]
	s.inbox, s.taken = slices.Delete(s.inbox, 0, 1), s.taken+1
	s.changed.Broadcast()
	return frame, nil
}

// Resize tells the other end of a new window size.
func (s *Stream) Resize(size api.WindowSize) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = &size
	s.changed.Broadcast()
}

// Sizes has the latest size that the other end told.
func (s *Stream) Sizes() <-chan api.WindowSize { return s.sizes }

// Leave ends the stream, and takes a moment to tell the other end not to wait for a new connection.
func (s *Stream) Leave() {
	s.mu.Lock()
	s.leaving = true
	connected := s.current != nil
	s.changed.Broadcast()
	s.mu.Unlock()
	if connected {
		select {
		case <-s.done:
		case <-time.After(time.Second):
		}
	}
	s.End(ErrLeft)
}

// End ends the stream and its connection. Only the first cause counts.
func (s *Stream) End(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(cause)
}

func (s *Stream) end(cause error) {
	if s.ended != nil {
		return
	}
	if s.ended = cause; s.despair != nil {
		s.despair.Stop()
	}
	s.drop(s.current)
	close(s.done)
	s.changed.Broadcast()
}

// Done is closed once the stream has ended.
func (s *Stream) Done() <-chan struct{} { return s.done }

// Err says why the stream has ended, or is nil.
func (s *Stream) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

// expect gives the other end so long to be heard from.
func (s *Stream) expect(within time.Duration) {
	switch {
	case s.ended != nil:
	case s.despair == nil:
		s.despair = time.AfterFunc(within, func() { s.End(ErrLost) })
	default:
		s.despair.Reset(within)
	}
}
