package shellstream

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/api"
)

// Each end sends a frame every Pulse, and gives a connection up after silence.
const (
	Pulse   = 3 * time.Second
	silence = 5 * Pulse
)

// connection carries a stream for a while. The stream's lock guards it.
type connection struct {
	hangUp func()
	// written, told and size are the last frame, acknowledgement and size that went out on it.
	written, told int64
	size          *api.WindowSize
	pulseDue      bool
}

// Carry sends and receives on a connection, in place of any other, until it
// breaks or the stream ends. hangUp must end its reads and writes, and not wait.
func (s *Stream) Carry(conn io.ReadWriter, hangUp func()) {
	c := &connection{hangUp: hangUp, pulseDue: true}
	s.mu.Lock()
	s.drop(s.current)
	if s.current = c; s.ended != nil {
		s.drop(c)
	}
	s.expect(Patience)
	s.mu.Unlock()
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() { s.write(c, conn) })
	closed := s.read(c, conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	if closed && s.current == c {
		s.expect(s.afterClose)
	}
	s.drop(c)
}

// drop hangs up on a connection, if it is still the stream's.
func (s *Stream) drop(c *connection) {
	if c != nil && s.current == c {
		s.current = nil
		c.hangUp()
		s.changed.Broadcast()
	}
}

func (s *Stream) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// read reports whether the other end closed the connection.
func (s *Stream) read(c *connection, conn io.Reader) (closed bool) {
	quiet := time.AfterFunc(silence, func() { s.locked(func() { s.drop(c) }) })
	defer quiet.Stop()
	lines := bufio.NewScanner(conn)
	lines.Buffer(make([]byte, 64<<10), api.MaxShellLine)
	// A line that a break cut short is no fault of the other end's.
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	for lines.Scan() {
		quiet.Reset(silence)
		var frame api.ShellFrame
		if err := json.Unmarshal(lines.Bytes(), &frame); err != nil {
			s.End(fmt.Errorf("a line of the connection is no frame: %w", err))
			return false
		}
		s.locked(func() {
			if err := s.take(&frame); err != nil {
				s.end(err)
			}
		})
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		s.End(fmt.Errorf("a frame is past the limit of %d bytes", api.MaxShellLine))
	}
	return lines.Err() == nil
}

func (s *Stream) take(frame *api.ShellFrame) error {
	received := s.taken + int64(len(s.inbox))
	switch {
	case frame.Leave:
		return ErrLeft
	case frame.Ack > s.sent() || frame.N > received+1 || frame.N > s.taken+api.ShellWindow || frame.Start != nil && frame.N != 1:
		return fmt.Errorf("frame %d, which acknowledges %d, is out of order or past the window", frame.N, frame.Ack)
	case len(frame.Stdin)+len(frame.Stdout)+len(frame.Stderr) > api.MaxShellData:
		return fmt.Errorf("frame %d has over %d bytes of data", frame.N, api.MaxShellData)
	case frame.N == received+1:
		s.inbox = append(s.inbox, *frame)
	}
	if frame.Ack > s.acked {
		s.unacked, s.acked = slices.Delete(s.unacked, 0, int(frame.Ack-s.acked)), frame.Ack
	}
	if frame.Size != nil {
		select {
		case <-s.sizes:
		default:
		}
		s.sizes <- *frame.Size
	}
	s.expect(Patience)
	s.changed.Broadcast()
	return nil
}

// write leaves it to read to notice that the connection is over, and how.
func (s *Stream) write(c *connection, conn io.Writer) {
	pulse := time.AfterFunc(Pulse, func() {
		s.locked(func() { c.pulseDue = true })
		s.changed.Broadcast()
	})
	defer pulse.Stop()
	for encoder := json.NewEncoder(conn); ; pulse.Reset(Pulse) {
		frame, ok := s.next(c)
		if !ok || encoder.Encode(&frame) != nil {
			return
		}
		if frame.Leave {
			s.End(ErrLeft)
		}
	}
}

// next waits until there is something to send on a connection, or it is dropped.
func (s *Stream) next(c *connection) (frame api.ShellFrame, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.current == c; s.changed.Wait() {
		c.written = max(c.written, s.acked)
		if c.written < s.sent() && !s.leaving {
			frame = s.unacked[c.written-s.acked]
			c.written++
		} else if c.told == s.taken && c.size == s.size && !c.pulseDue && !s.leaving {
			continue
		}
		if c.size != s.size {
			frame.Size = s.size
		}
		frame.Ack, frame.Leave = s.taken, s.leaving
		c.told, c.size, c.pulseDue = s.taken, s.size, false
		return frame, true
	}
	return frame, false
}
