package sdk

import (
	"errors"
	"net/http"

	"github.com/roost-sched/roost/internal/transport"
)

// The kinds of failure, for [errors.Is]. Where a server refused the call,
// [errors.As] also finds its [*api.Problem], which names the field at fault.
var (
	// ErrInvalid is a request that is malformed or past a stated limit.
	ErrInvalid = errors.New("invalid request")
	// ErrUnauthorized is a token that is missing, unknown, expired or revoked.
	ErrUnauthorized = errors.New("not signed in")
	// ErrForbidden is a call that the caller's role does not allow.
	ErrForbidden = errors.New("not allowed")
	// ErrNotFound is a job, cluster, host or token that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrConflict is a change that does not fit the state of what it changes.
	ErrConflict = errors.New("conflict")
	// ErrUnavailable is a pool that is out of reach, overloaded or without a
	// leader. A change may still have taken effect.
	ErrUnavailable = errors.New("the pool is unavailable")
	// ErrFull is a pool whose disk has no room. Nothing was changed.
	ErrFull = errors.New("the pool's disk is full")
)

// kindError gives an error a kind and keeps its text.
type kindError struct{ kind, err error }

func (e *kindError) Error() string { return e.err.Error() }

func (e *kindError) Unwrap() []error { return []error{e.kind, e.err} }

func typed(err error) error {
	if transport.Temporary(err) {
		return &kindError{ErrUnavailable, err}
	}
	switch transport.Status(err) {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return &kindError{ErrInvalid, err}
	case http.StatusUnauthorized:
		return &kindError{ErrUnauthorized, err}
	case http.StatusForbidden:
		return &kindError{ErrForbidden, err}
	case http.StatusNotFound:
		return &kindError{ErrNotFound, err}
	case http.StatusConflict:
		return &kindError{ErrConflict, err}
	case http.StatusInsufficientStorage:
		return &kindError{ErrFull, err}
	}
	return err
}
