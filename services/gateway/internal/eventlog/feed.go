package eventlog

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

const (
	sseMedia = "text/event-stream"

	// keepAliveEvery lets clients and proxies tell a quiet stream from a dead one.
	keepAliveEvery = 15 * time.Second
	feedBuffer     = 64 << 10
)

// feed writes events as NDJSON or as server-sent events. Until its first flush
// it has sent nothing, so an error can still take its place.
type feed struct {
	mu       sync.Mutex
	response *echo.Response
	sse      bool
	buffer   []byte
}

func newFeed(response *echo.Response, sse bool) *feed {
	media := routing.NDJSON
	if sse {
		media = sseMedia
	}
	response.Header().Set(echo.HeaderContentType, media)
	response.Header().Set(echo.HeaderCacheControl, "no-store")
	response.Header().Set("X-Accel-Buffering", "no")
	return &feed{response: response, sse: sse}
}

func (f *feed) send(seq events.Seq, line []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sse {
		f.buffer = strconv.AppendUint(append(f.buffer, "id: "...), uint64(seq), 10)
		f.buffer = append(append(append(f.buffer, "\ndata: "...), line...), "\n\n"...)
	} else {
		f.buffer = append(append(f.buffer, line...), '\n')
	}
	if len(f.buffer) < feedBuffer {
		return nil
	}
	return f.write()
}

func (f *feed) flush() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.write()
}

func (f *feed) write() error {
	if len(f.buffer) == 0 && f.response.Committed {
		return nil
	}
	control := http.NewResponseController(f.response.Writer)
	_ = control.SetWriteDeadline(time.Now().Add(routing.StallTime))
	_, err := f.response.Write(f.buffer)
	if f.buffer = f.buffer[:0]; err != nil {
		return err
	}
	return control.Flush()
}

// keepAlive sends the header at once, and then a line that means nothing at intervals.
func (f *feed) keepAlive() (stop func()) {
	_ = f.flush() // A write that fails ends the request's context, and with it the stream.
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for tick := time.Tick(keepAliveEvery); ; {
			select {
			case <-done:
				return
			case <-tick:
				f.ping()
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
	}
}

func (f *feed) ping() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sse {
		f.buffer = append(f.buffer, ":\n"...)
	}
	f.buffer = append(f.buffer, '\n')
	_ = f.write()
}
