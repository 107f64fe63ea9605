package broker

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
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
}

func (l *serverLog) Noticef(format string, args ...any) {
	l.log.Debug("NATS: " + fmt.Sprintf(format, args...))
}

func (l *serverLog) Warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	switch {
	case mentions(text, "no space left on device", "disk quota exceeded", "ritical write error", "will be DISABLED"):
		offer(l.failed, struct{}{})
	case mentions(text, "orrupt", "malformed", "loadBlock error", "non-write error", "Resource not found"):
		offer(l.suspected, struct{}{})
	case mentions(text, "Metalayer blocking snapshot", "Waiting for routing", "not established contact with a meta leader",
		"Stream state outdated", "prior state file"):
		l.Noticef("%s", text) // Any start, stop or restart after a kill gives these.
		return
	}
	l.log.Warn("NATS: " + text)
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
