package journal

import (
	"errors"
	"fmt"

	"github.com/roost-sched/roost/events"
)

var (
	// ErrFenced says that another writer has appended. Nothing was stored.
	ErrFenced = errors.New("another writer has appended to the log")
	// ErrFull says that there is no room. Nothing was stored, and the same
	// writer may try again.
	ErrFull = errors.New("the log's disk is full")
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

func damaged(seq events.Seq, format string, args ...any) error {
	return &DamageError{Seq: seq, Problem: fmt.Sprintf(format, args...)}
}
