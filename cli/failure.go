package cli

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
)

// signalBase plus a signal's number is the status of a process that it ended.
const signalBase = 128

// exitError ends a command with a status. Its text, if any, is fit for a terminal.
type exitError struct {
	code int
	text string
}

func (e *exitError) Error() string { return e.text }

// ExitCode returns the process's exit status.
func (e *exitError) ExitCode() int { return e.code }

// failure makes an error fit to show: clean, and with what to do about it.
func (s *session) failure(err error) error {
	if _, fit := errors.AsType[*exitError](err); fit || err == nil {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return &exitError{code: signalBase + int(syscall.SIGINT)}
	}
	return &exitError{code: 1, text: table.Clean(err.Error()) + s.advice(err)}
}

func (s *session) advice(err error) string {
	nobodyListens := s.client == nil || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
	switch {
	case errors.Is(err, sdk.ErrUnavailable) && nobodyListens:
		return "\nStart a pool with `roost up`, or set ROOST_URL to one that is running."
	case errors.Is(err, sdk.ErrUnauthorized) && s.config.Token == "":
		return "\nSet ROOST_TOKEN. The pool's admin makes a token with `roost token create NAME`."
	}
	return ""
}
