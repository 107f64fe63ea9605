package hostapi

import (
	"errors"
	"io"
	"slices"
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
// Small files need no request of their own: they are enclosed in the Listing or the Return.
// Those of an owner's runs that return nothing share a request:
//
//	POST /v1/hosts/{name}/files   Parcel

// The bounds of enclosed files: the size of one, and the size and number of those in one message.
const (
	MaxEnclosed     = 32 << 10
	maxAllEnclosed  = 128 << 10
	maxEnclosedList = 32
)

// Envelope counts the files that a message encloses.
type Envelope struct{ files, size int64 }

// Admit counts a file if there is room for it.
func (e *Envelope) Admit(size int64) bool {
	fits := size > 0 && size <= MaxEnclosed && e.size+size <= maxAllEnclosed && e.files < maxEnclosedList
	if fits {
		e.files, e.size = e.files+1, e.size+size
	}
	return fits
}

// AdmitAll counts files, and reports whether there was room for all. If not, it has counted some.
func (e *Envelope) AdmitAll(files []Enclosure) bool {
	return !slices.ContainsFunc(files, func(file Enclosure) bool { return !e.Admit(int64(len(file.Content))) })
}

// Listing is a run's inputs, or why they cannot be read.
type Listing struct {
	Manifest manifest.Manifest `json:"manifest"`
	Fault    *Fault            `json:"fault,omitempty"`
	// AgentAway says that the cause is an absent agent, which may soon be back.
	AgentAway bool `json:"agent_away,omitempty"`
	// Blocked, to an impatient caller, is a path that does not open. The listing then has nothing else.
	Blocked string `json:"blocked,omitempty"`
	// Enclosed has the contents of some of the files.
	Enclosed map[events.Digest][]byte `json:"enclosed,omitempty"`
}

// Enclose adds the contents of the manifest's first small files. One that does not open is left to be asked for.
func (l *Listing) Enclose(open func(tree string, e api.FileEntry) (io.ReadCloser, error)) {
	var room Envelope
	for tree, e := range l.Manifest.Entries() {
		if l.Enclosed[e.Digest] != nil || !room.Admit(e.Size) {
			continue
		}
		file, err := open(tree, e)
		if err != nil {
			return
		}
		content := make([]byte, e.Size)
		_, err = io.ReadFull(file, content)
		if errors.Join(err, file.Close()) != nil {
			return
		}
		if l.Enclosed == nil {
			l.Enclosed = map[events.Digest][]byte{}
		}
		l.Enclosed[e.Digest] = content
	}
}

// Parcel is small files to store for an owner whose job the host runs. After an error, any of them may be missing.
type Parcel struct {
	Owner    events.UserName `json:"owner"`
	Enclosed []Enclosure     `json:"enclosed,omitempty"`
}

// Return asks for a run's outputs to be written on the submitter's side, once the enclosed files are stored.
type Return struct {
	Outputs  events.Digest `json:"outputs"`
	Enclosed []Enclosure   `json:"enclosed,omitempty"`
}

// Enclosure is a small file to store.
type Enclosure struct {
	Content []byte `json:"content"`
	// Printed and Copied are as for PUT /v1/files.
	Printed bool `json:"printed,omitempty"`
	Copied  bool `json:"copied,omitempty"`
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
// the rights of Owner's jobs. One of List, Read and Write is set. Where the [Reply] has More, the
// gateway may follow the answer with the next List or Write, as a line of JSON, which gets no Reply.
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
