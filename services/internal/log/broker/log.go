package broker

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// serverLog passes on what the embedded server logs, which is also the only
// way that it tells of failures.
type serverLog struct {
	log *slog.Logger
	// fatal gets what would end a nats-server of its own.
	fatal chan<- error
	// failed is told of a write that failed.
	failed chan<- struct{}
	// suspected is told of a read that failed.
	suspected chan<- struct{}
	// stores reports whether JetStream has yet to begin its shutdown.
	stores func() bool
	// stopRaft closes the server's Raft groups.
	stopRaft func()
	// hasFailed is set once a write has.
	hasFailed atomic.Bool
}

func (l *serverLog) Noticef(format string, args ...any) {
	l.log.Debug("NATS: " + fmt.Sprintf(format, args...))
	// Each group that is open would now compact its Raft log, and may hang if that finds the disk full.
	if l.hasFailed.Load() && strings.HasPrefix(format, "Initiating JetStream Shutdown") {
		l.stopRaft()
	}
}

func (l *serverLog) Warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	switch {
	case mentions(text, "no space left on device", "disk quota exceeded", "ritical write error", "will be DISABLED"):
		l.hasFailed.Store(true)
		offer(l.failed, struct{}{})
	case mentions(text, "orrupt", "malformed", "loadBlock error", "non-write error", "Resource not found"):
		offer(l.suspected, struct{}{})
	case mentions(text, "Metalayer blocking snapshot", "Waiting for routing", "not established contact with a meta leader",
		"Stream state outdated", "prior state file"):
		l.Noticef("%s", text) // Any start, stop or restart after a kill gives these.
		return
	}
	l.log.Warn("NATS: " + text)
	if l.hasFailed.Load() && strings.HasPrefix(text, "Error applying stream entries") {
		l.awaitShutdown()
	}
}

// awaitShutdown holds up a stream that could not write. It would go on to its next entry, find that
// out of sequence, and delete its Raft log, which it does not do once JetStream is shutting down.
// Two servers that did so at once could not mend each other.
func (l *serverLog) awaitShutdown() {
	const patience, every = 15 * time.Second, 10 * time.Millisecond
	for began := time.Now(); l.stores() && time.Since(began) < patience; {
		time.Sleep(every)
	}
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (l *serverLog) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *serverLog) Fatalf(format string, args ...any) { offer(l.fatal, fmt.Errorf(format, args...)) }

func (*serverLog) Debugf(string, ...any) {}

func (*serverLog) Tracef(string, ...any) {}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
