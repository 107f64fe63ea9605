package hostapi

import (
	"errors"
	"syscall"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// A host gets at files only through a run that it has:
//
//	GET  /v1/hosts/{name}/runs/{run}/inputs?impatient=             → Listing
//	GET  /v1/hosts/{name}/runs/{run}/input?source=&path=&offset=   → the bytes of one entry
//	POST /v1/hosts/{name}/runs/{run}/outputs               Return  → Delivery
//	POST /v1/hosts/{name}/runs/{run}/printed?stderr=&offset=       the next bytes of a stream that streams
//
// It stores outputs, and their manifest, with PUT /v1/files before it returns them.

// Listing is a run's inputs, or why they cannot be read.
type Listing struct {
	Manifest manifest.Manifest `json:"manifest"`
	Fault    *Fault            `json:"fault,omitempty"`
	// AgentAway says that the cause is an absent agent, which may soon be back.
	AgentAway bool `json:"agent_away,omitempty"`
	// Blocked, to an impatient caller, is a path that does not open. The listing then has nothing else.
	Blocked string `json:"blocked,omitempty"`
}

// Return asks for a run's outputs to be written on the submitter's side.
type Return struct {
	Outputs events.Digest `json:"outputs"`
}

// Delivery says whether all of them were. Without a Fault, the rest are owed or wait to be fetched.
type Delivery struct {
	Delivered bool   `json:"delivered"`
	Owed      bool   `json:"owed,omitempty"`
	Fault     *Fault `json:"fault,omitempty"`
}

// Fault is a failure that trying again would not mend.
type Fault struct {
	Reason string        `json:"reason"`
	Errno  syscall.Errno `json:"errno,omitempty"`
}

func (f *Fault) Error() string { return f.Reason }

// FaultOf returns nil for nil.
func FaultOf(err error) *Fault {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	if inner, ok := errors.AsType[*Fault](err); ok {
		errno = inner.Errno
	}
	return &Fault{err.Error(), errno}
}

// FilesCall asks an agent to read or write files on the submitter's side, with
// the rights of Owner's jobs. One of List, Read and Write is set.
type FilesCall struct {
	Owner events.UserName `json:"owner"`
	// With List, the gateway sends a line of JSON, a list of [manifest.Source], and gets a [Listing].
	List      bool `json:"list,omitempty"`
	Impatient bool `json:"impatient,omitempty"`
	// With Read, it gets the bytes.
	Read *ReadCall `json:"read,omitempty"`
	// With Write, it sends a line with an [api.OutputFile] and then its bytes, for
	// each file, and the line "null". It gets a [Delivery].
	Write bool `json:"write,omitempty"`
}

// ReadCall names an entry of an input.
type ReadCall struct {
	Source string       `json:"source"`
	Path   api.FileName `json:"path"`
	Offset int64        `json:"offset,omitempty"`
}

// MaxAppend is the most bytes that one [AppendCall] has.
const MaxAppend = 1 << 20

// AppendCall asks an agent to write what a running job printed to its file on the
// submitter's side. The gateway sends Size bytes, and gets a [Delivery].
type AppendCall struct {
	Owner events.UserName `json:"owner"`
	Path  string          `json:"path"`
	Umask events.Umask    `json:"umask,omitempty"`
	// Offset is where they go. At 0 the file begins anew.
	Offset int64 `json:"offset,omitempty"`
	Size   int64 `json:"size,omitempty"`
}
