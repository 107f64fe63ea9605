package hostcall

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// idleTime is how long a tunnel waits for another question.
const idleTime = time.Second

// Question is a call that sends something, and gets one answer in JSON.
type Question struct {
	Host events.HostName
	Call hostapi.Call
	// Send may be called twice, for a call about files.
	Send func(io.Writer) error
}

// Lines asks questions about files through tunnels that earlier ones left, since to open one costs more than
// a small job's files do. A tunnel carries one at a time, so a blocked path delays no other.
type Lines struct {
	Via *nats.Conn

	mu   sync.Mutex
	idle map[events.HostName][]*line
}

type line struct {
	Stream
	out    *bufio.Writer
	hangUp context.CancelFunc
	expiry *time.Timer
}

// Ask returns the answer. Busy, if set, reports from that whether the agent is still at work on the question.
func Ask[A hostapi.Listing | hostapi.Delivery](ctx context.Context, lines *Lines, q Question, busy func(*A) bool) (answer A, err error) {
	l := lines.take(q)
	for again := l != nil; ; again = false {
		if !again {
			if l, err = lines.open(ctx, q); err != nil {
				return answer, err
			}
		}
		var fresh A
		stop := context.AfterFunc(ctx, l.hangUp)
		if again && q.Call.Files.List {
			// Only a new tunnel tells a slow listing from an agent that is gone. A write has its caller's patience.
			defer time.AfterFunc(RingTime, l.hangUp).Stop()
		}
		if err = l.send(q, again); err == nil {
			err = json.NewDecoder(io.LimitReader(l, manifest.MaxBytes)).Decode(&fresh)
		}
		if stop() && err == nil && l.more && (busy == nil || !busy(&fresh)) {
			lines.put(q.Host, l)
		} else {
			l.hangUp()
		}
		if err == nil || problem.Is(err) {
			return fresh, err
		}
		// The agent may have closed a tunnel that was left. It gives its reasons only in a new one.
		if !again || ctx.Err() != nil {
			return answer, Silent(ctx, q.Host)
		}
	}
}

func (l *line) send(q Question, again bool) error {
	if again {
		if err := json.NewEncoder(l.out).Encode(q.Call.Files); err != nil {
			return err
		}
	}
	if err := q.Send(l.out); err != nil {
		return err
	}
	return l.out.Flush()
}

func (p *Lines) open(ctx context.Context, q Question) (*line, error) {
	own, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, hangUp)()
	stream, err := Open(own, p.Via, q.Host, q.Call)
	if err != nil {
		hangUp()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &line{Stream: stream, out: bufio.NewWriterSize(stream, 64<<10), hangUp: hangUp}, nil
}

// take returns the tunnel that was left last, or nil.
func (p *Lines) take(q Question) *line {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[q.Host]
	if len(idle) == 0 || q.Call.Files == nil {
		return nil
	}
	l := idle[len(idle)-1]
	l.expiry.Stop()
	p.remove(q.Host, l)
	return l
}

func (p *Lines) put(host events.HostName, l *line) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[events.HostName][]*line{}
	}
	p.idle[host] = append(p.idle[host], l)
	l.expiry = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.remove(host, l) {
			l.hangUp()
		}
	})
}

// remove reports whether the tunnel was idle.
func (p *Lines) remove(host events.HostName, l *line) bool {
	i := slices.Index(p.idle[host], l)
	if i < 0 {
		return false
	}
	if p.idle[host] = slices.Delete(p.idle[host], i, i+1); len(p.idle[host]) == 0 {
		delete(p.idle, host)
	}
	return true
}
