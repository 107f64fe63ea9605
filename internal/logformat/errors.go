package logformat

import (
	"fmt"

	"github.com/roost-sched/roost/events"
)

// DamageError says that the log cannot be read from an event on.
type DamageError struct {
	// Seq is the first event that cannot be trusted.
	Seq     events.Seq
	Problem string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the log cannot be read at event %d: %s", e.Seq, e.Problem)
}

// Damaged returns a [*DamageError].
func Damaged(seq events.Seq, format string, args ...any) error {
	return &DamageError{Seq: seq, Problem: fmt.Sprintf(format, args...)}
}
