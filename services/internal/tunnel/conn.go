package tunnel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// window is how far a writer may be ahead of the reader.
	window = 1 << 20
	chunk  = 64 << 10
	// Each end sends a frame every pulse, and gives the other up after silence.
	pulse   = time.Second
	silence = 10 * time.Second
)

// A frame is its kind, how many bytes its sender wrote before it, how many its
// sender has read, and then data. So any frame shows a loss, and gives credit.
const (
	frameData byte = iota
	frameClose
	frameAbort

	headerSize = 17
)

// ErrBroken says that the other end broke off or fell silent, or that bytes were lost.
var ErrBroken = errors.New("the tunnel to the host broke")

// Conn is one end of a tunnel. It is safe for concurrent use.
type Conn struct {
	nc           *nats.Conn
	peer         string
	subscription *nats.Subscription

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	// sent and credited count this end's bytes, and the others the peer's.
	sent, credited        uint64
	received, read, acked uint64
	heard                 time.Time
	beat                  *time.Timer
	// ended is what Read returns after the last byte.
	ended error
}

func newConn(nc *nats.Conn, own, peer string) (*Conn, error) {
	c := &Conn{nc: nc, peer: peer}
	c.changed.L = &c.mu
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	c.subscription, err = nc.Subscribe(own, c.receive)
	return c, err
}

func (c *Conn) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard, c.beat = time.Now(), time.AfterFunc(pulse, c.checkPulse)
}

func (c *Conn) checkPulse() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.heard) > silence {
		c.end(frameAbort, ErrBroken)
	}
	if c.ended == nil {
		c.send(frameData, nil)
		c.beat.Reset(pulse)
	}
}

func (c *Conn) send(kind byte, data []byte) {
	frame := append(make([]byte, 0, headerSize+len(data)), kind)
	frame = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(frame, c.sent), c.read)
	c.sent, c.acked = c.sent+uint64(len(data)), c.read
	_ = c.nc.Publish(c.peer, append(frame, data...)) // the peer sees the gap, or the silence
}

func (c *Conn) receive(msg *nats.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	frame := msg.Data
	switch {
	case c.ended != nil:
	case len(frame) < headerSize || binary.BigEndian.Uint64(frame[1:]) != c.received:
		c.end(frameAbort, ErrBroken)
	case frame[0] == frameClose:
		c.stop(io.EOF)
	case frame[0] == frameAbort:
		c.stop(ErrBroken)
	default:
		c.unread.Write(frame[headerSize:])
		c.received += uint64(len(frame) - headerSize)
		c.credited, c.heard = binary.BigEndian.Uint64(frame[9:]), time.Now()
		c.changed.Broadcast()
	}
}

// Read returns [io.EOF] only after all that the other end wrote before it closed.
func (c *Conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.unread.Len() == 0 {
		if c.ended != nil {
			return 0, c.ended
		}
		c.changed.Wait()
	}
	n, err := c.unread.Read(p)
	if c.read += uint64(n); c.read-c.acked >= window/4 && c.ended == nil {
		c.send(frameData, nil)
	}
	return n, err
}

// Write waits while the other end is a window behind.
func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	written := 0
	for written < len(p) {
		room := window - int(c.sent-c.credited)
		switch {
		case c.ended != nil:
			return written, io.ErrClosedPipe
		case room == 0:
			c.changed.Wait()
		default:
			n := min(len(p)-written, room, chunk)
			c.send(frameData, p[written:written+n])
			written += n
		}
	}
	return written, nil
}

// Close ends the tunnel cleanly, unless it has ended.
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(frameClose, io.ErrClosedPipe)
	return nil
}

// Abort ends the tunnel so that the other end reads [ErrBroken], unless it has ended.
func (c *Conn) Abort() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(frameAbort, ErrBroken)
}

func (c *Conn) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop(ErrBroken)
}

func (c *Conn) end(kind byte, err error) {
	if c.ended == nil {
		c.send(kind, nil)
		c.stop(err)
	}
}

func (c *Conn) stop(err error) {
	c.ended = err
	if c.beat != nil {
		c.beat.Stop()
	}
	_ = c.subscription.Unsubscribe() // fails only if it is over already
	c.changed.Broadcast()
}
