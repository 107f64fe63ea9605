package shellstream

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roost-sched/roost/api"
)

// cutAfter breaks a connection in the middle of a write.
type cutAfter struct {
	net.Conn
	left int
}

func (c *cutAfter) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		_, _ = c.Conn.Write(p[:len(p)+c.left])
		return 0, errors.Join(io.ErrClosedPipe, c.Close())
	}
	return c.Conn.Write(p)
}

// connect carries two streams until the connection breaks, after so many bytes from either.
func connect(a, b *Stream, fromA, fromB int) {
	near, far := net.Pipe()
	var carrying sync.WaitGroup
	carrying.Go(func() { a.Carry(&cutAfter{near, fromA}, func() { _ = near.Close() }) })
	b.Carry(&cutAfter{far, fromB}, func() { _ = far.Close() })
	carrying.Wait()
}

const never = 1 << 30

func TestEveryByteArrivesOnceThroughBrokenConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, streams := rand.New(rand.NewPCG(1, 2)), []*Stream{New(Patience), New(Patience)}
		const frames = 500
		go func() {
			for streams[0].Err() == nil {
				connect(streams[0], streams[1], random.IntN(4000), random.IntN(4000))
			}
		}()
		var working sync.WaitGroup
		for _, s := range streams {
			defer s.End(ErrLeft)
			working.Go(func() {
				for i := range frames {
					_ = s.Send(api.ShellFrame{Stdin: []byte{byte(i), byte(i >> 8)}})
				}
				s.Flush()
			})
			working.Go(func() {
				for i := range frames {
					if frame, err := s.Receive(); err != nil || !bytes.Equal(frame.Stdin, []byte{byte(i), byte(i >> 8)}) {
						t.Errorf("frame %d is %+v, %v", i, frame, err)
						s.End(ErrLeft)
						return
					}
				}
			})
		}
		working.Wait()
	})
}

func TestInputThatIsNotReadStopsNeitherSizesNorSignsOfLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, host := New(Patience), New(Patience)
		go connect(client, host, never, never)
		sent := make(chan int)
		go func() {
			n := 0
			for client.Send(api.ShellFrame{Stdin: []byte("x")}) == nil {
				n++
			}
			sent <- n
		}()
		time.Sleep(10 * Patience)
		client.Resize(api.WindowSize{Rows: 7, Columns: 9})
		if size := <-host.Sizes(); size.Rows != 7 || host.Err() != nil {
			t.Errorf("the size is %v, and the host's error %v", size, host.Err())
		}
		client.Leave()
		if <-host.Done(); !errors.Is(host.Err(), ErrLeft) {
			t.Errorf("the host's error is %v", host.Err())
		}
		if n := <-sent; n != api.ShellWindow {
			t.Errorf("%d frames were taken that nobody read", n)
		}
	})
}

func TestAStreamWaitsLongerForASilentEndThanForOneThatClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for closes, want := range map[bool]time.Duration{true: time.Second, false: Patience} {
			s, began := New(time.Second), time.Now()
			near, far := net.Pipe()
			if closes {
				_ = far.Close()
			}
			s.Carry(near, func() { _ = near.Close() })
			if <-s.Done(); !errors.Is(s.Err(), ErrLost) || time.Since(began) != want {
				t.Errorf("closes: %v: it ended after %v with %v", closes, time.Since(began), s.Err())
			}
		}
	})
}

func TestBadFramesEndTheStream(t *testing.T) {
	for line, want := range map[string]string{
		"ls":        "no frame",
		`{"n":2}`:   "out of order",
		`{"ack":1}`: "out of order",
		`{"n":1,"stdin":"` + strings.Repeat("A", 64<<10) + `"}`: "bytes of data",
		strings.Repeat(" ", api.MaxShellLine+1):                 "past the limit",
	} {
		s := New(Patience)
		s.Carry(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(line + "\n"), io.Discard}, func() {})
		if err := s.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s gives %v, want %q", line, err, want)
		}
	}
}
