package submitfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// Error is the reason why a submit description was refused.
type Error struct {
	File string
	// Line counts from 1. It is 0 when no one line is at fault.
	Line int
	Err  error
}

func (e *Error) Error() string {
	return Warning{File: e.File, Line: e.Line, Text: e.Err.Error()}.String()
}

func (e *Error) Unwrap() error { return e.Err }

// Warning is a line that was accepted, but may not do what its author meant.
type Warning struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
	// Unset says that it is about an attribute which only a host could define. The pool knows whether one does.
	Unset bool `json:"-"`
	// Missing is the command whose file does not exist, if that is what it is about.
	Missing string `json:"-"`
}

// String returns "file:line: text".
func (w Warning) String() string {
	return macro.Pos{File: w.File, Line: w.Line}.String() + ": " + w.Text
}

// publicError gives a caller outside this module a type that it can name.
func publicError(err error, file string) *Error {
	if placed, ok := errors.AsType[*macro.Error](err); ok {
		return &Error{File: placed.Pos.File, Line: placed.Pos.Line, Err: placed.Err}
	}
	return &Error{File: file, Err: err}
}

// warnings keeps one warning for each topic, however many jobs raise it.
type warnings struct {
	list   []Warning
	topics map[string]bool
}

func (w *warnings) add(topic string, at macro.Pos, format string, args ...any) {
	if w.topics[topic] {
		return
	}
	if w.topics == nil {
		w.topics = map[string]bool{}
	}
	w.topics[topic] = true
	w.list = append(w.list, Warning{File: at.File, Line: at.Line, Text: fmt.Sprintf(format, args...)})
}

// withCommentHint names the usual cause of a value that cannot be read.
func withCommentHint(err error, text string) error {
	if hasComment(text) {
		return fmt.Errorf("%w; %s", err, commentHint)
	}
	return err
}

const commentHint = "a comment needs a line of its own"

func hasComment(text string) bool {
	return strings.Contains(text, " #") || strings.Contains(text, "\t#")
}
