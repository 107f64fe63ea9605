package controller

import (
	"encoding/json"
	"errors"
	"maps"
	"runtime/debug"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
)

const (
	// refuseFor is how long a command that caused a panic is refused untried. Hosts
	// repeat theirs at once, and each try would cost the pool its controller.
	refuseFor = time.Minute
	// restFor is how long the controller only answers commands after a panic in
	// its own decisions, so that the job that causes it can be removed.
	restFor = 5 * time.Second
)

// errPanic ends a term: the state may be half changed, so the next reads it from the log.
var errPanic = errors.New("it met a fault in Roost, and is reading its state from the log again")

// panics is what one term leaves to the next.
type panics struct {
	commands  map[events.Digest]time.Time
	restUntil time.Time
}

func digestOf(c *rules.Command) events.Digest {
	text, _ := json.Marshal(c) // It crosses the bus as JSON.
	return events.DigestOf(text)
}

func (p *panics) caused(c *rules.Command, now time.Time) bool {
	if len(p.commands) == 0 {
		return false
	}
	maps.DeleteFunc(p.commands, func(_ events.Digest, at time.Time) bool { return now.Sub(at) > refuseFor })
	_, known := p.commands[digestOf(c)]
	return known
}

func failed() *rules.Error {
	return &rules.Error{Kind: rules.Failed, Message: "this request met a fault in Roost, and nothing was changed; the log of the leading server has the details"}
}

// handleAll takes the requests that wait. If one panics, it fails, and the rest are to be tried again.
func (l *leader) handleAll() (err error) {
	left := l.inbox.take(maxIntake)
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		err = errPanic
		l.logPanic(cause)
		if c := left[0].request.Command; c != nil {
			l.panics.commands[digestOf(c)] = time.Now()
		}
		left[0].reply(bus.Reply{Refusal: failed()})
		for _, m := range left[1:] {
			l.waiting = append(l.waiting, answer{send: m.reply})
		}
	}()
	for ; len(left) > 0; left = left[1:] {
		l.handle(left[0])
	}
	return nil
}

// decideSafely is decide, unless that has lately panicked.
func (l *leader) decideSafely() (wake time.Time, err error) {
	if time.Now().Before(l.panics.restUntil) {
		return l.panics.restUntil, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err, l.panics.restUntil = errPanic, time.Now().Add(restFor+campaignPause)
			l.logPanic(cause)
		}
	}()
	return l.decide(), nil
}

func (l *leader) logPanic(cause any) {
	l.config.Logger.Error("a fault in Roost; please report it", "panic", cause, "seq", l.tx.State.Seq, "stack", string(debug.Stack()))
}
