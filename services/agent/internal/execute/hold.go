package execute

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/roost-sched/roost/events"
)

// HoldError is a job's own fault, or its host's, that a person must look at.
type HoldError struct{ events.Hold }

func (e *HoldError) Error() string { return e.Reason }

// hold makes the reason "what: cause", with the errno as the subcode.
func hold(code events.HoldCode, what string, err error) *HoldError {
	errno, ok := errors.AsType[syscall.Errno](err)
	if ok {
		err = errno
	}
	return &HoldError{events.Hold{Code: code, Subcode: int(errno), Reason: fmt.Sprintf("%s: %v", what, err)}}
}

// fault says where it happened and, where rights are the cause, to whom.
func (j *Job) fault(code events.HoldCode, what string, err error) *HoldError {
	what += " on " + string(j.runner.host)
	if errors.Is(err, os.ErrPermission) {
		what += " as " + j.account.String()
	}
	return hold(code, what, err)
}
