package transport

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
)

// UnreachableError says that no server answered a call, or that an answer broke off.
type UnreachableError struct {
	URLs []string
	// Uncertain says that the request changes something and may have arrived.
	Uncertain bool
	// Err is the last failure.
	Err error
}

func (e *UnreachableError) Error() string {
	cause := e.Err
	if call, ok := errors.AsType[*os.SyscallError](cause); ok {
		cause = call.Err
	}
	text := fmt.Sprintf("cannot reach the pool at %s: %v", strings.Join(e.URLs, ", "), cause)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		text += "; ROOST_CA names the file of certificates to trust"
	}
	if e.Uncertain {
		text += "; the request may have taken effect"
	}
	return text
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// Temporary reports whether the same call may succeed later: the pool was out
// of reach, busy or without a leader.
func Temporary(err error) bool {
	if _, ok := errors.AsType[*UnreachableError](err); ok {
		return true
	}
	switch Status(err) {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// Status returns the HTTP status of a refusal, or 0 for any other error.
func Status(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// problemOf reads a refusal. One that is not Roost's own, such as a proxy's, keeps its status.
func problemOf(response *http.Response, url string) *api.Problem {
	defer discard(response.Body)
	problem := &api.Problem{Title: http.StatusText(response.StatusCode)}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %d %s", url, response.StatusCode, problem.Title)
	}
	problem.Status = response.StatusCode
	return problem
}

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	return 0
}

// discard reads what little is left of a body, so that its connection is used again.
func discard(body io.ReadCloser) {
	_, _ = io.CopyN(io.Discard, body, 4096)
	_ = body.Close()
}
