// Package supervisor starts jobs' processes and sees to it that they end.
//
// The supervisor is a small process beside the agent: the same binary, run
// again. It is a subreaper, so whatever a job forks stays among its descendants.
// It groups processes into families, one for each run, and reports a family gone
// only when the last of them is reaped. It kills every family when the agent's
// end of their socket closes, or when the lease passes without renewal. If the
// supervisor itself dies, the [Client] finds and kills what it left.
package supervisor

import (
	"encoding/gob"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// Instant is a time on the clock that counts from boot. All processes share it,
// and unlike Go's monotonic clock it runs on while the machine sleeps.
type Instant time.Duration

// Now reads that clock.
func Now() Instant {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for an unknown clock
	return Instant(now.Nano())
}

// Add returns a later instant.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d) }

// Command is a process to start.
type Command struct {
	Path string
	// Args begins with the program's name.
	Args []string
	Env  []string
	Dir  string
	// Credential is nil for the agent's own.
	Credential *syscall.Credential
	// Hostname, if set, is what the process and its descendants take the machine to be called. See [SetsHostnames].
	Hostname string
}

// Limits bound a family. Zero means no limit.
type Limits struct {
	CPUs   int
	Memory events.Megabytes
}

// Fate says why a family is gone.
type Fate int

// The fates.
const (
	// Finished families ended by themselves, or on request.
	Finished Fate = iota
	OverMemory
	LeaseExpired
	// Abandoned families were killed because their supervisor died.
	Abandoned
)

type (
	familyID  uint32
	processID uint32
	verb      int
)

const (
	verbRenew verb = iota
	verbFound
	verbJoin
	verbSignal
	verbSignalAll
	verbStop
	verbKill
	verbVouch
	verbDrain
)

// request goes from agent to supervisor. The descriptors of a new process
// travel beside it, and Files counts them.
type request struct {
	Verb     verb
	Family   familyID
	Process  processID
	Command  Command
	Files    int
	Limits   Limits
	Lingers  bool
	Signal   syscall.Signal
	Deadline Instant
	PID      int
}

// notice goes from supervisor to agent. Each has the family's usage so far.
type notice struct {
	Family familyID
	// Process, if set, has ended with Exit, or could not start for Errno.
	Process processID
	Exit    events.Exit
	Errno   syscall.Errno
	Gone    bool
	Fate    Fate
	Usage   events.Usage
}

// settings is the first message to a supervisor.
type settings struct {
	Brand   brand
	Cgroups cgroupRoot
	Scratch string
}

// maxFiles is more descriptors than one read can bring: the kernel never joins
// two messages that carry some, and allows 253 in one.
const maxFiles = 253

// sender writes gob messages with descriptors attached.
type sender struct {
	conn    *net.UnixConn
	encoder *gob.Encoder
	rights  []byte
}

func newSender(conn *net.UnixConn) *sender {
	s := &sender{conn: conn}
	s.encoder = gob.NewEncoder(s)
	return s
}

func (s *sender) send(r *request, files []int) error {
	if r.Files = len(files); r.Files > 0 {
		s.rights = unix.UnixRights(files...)
	}
	return s.encoder.Encode(r)
}

func (s *sender) Write(p []byte) (int, error) {
	n, _, err := s.conn.WriteMsgUnix(p, s.rights, nil)
	s.rights = nil
	if err != nil || n == len(p) {
		return n, err
	}
	rest, err := s.conn.Write(p[n:])
	return n + rest, err
}

// receiver reads a sender's bytes, and queues the descriptors that come with them.
type receiver struct {
	conn   *net.UnixConn
	rights []byte
	files  []int
}

func (r *receiver) Read(p []byte) (int, error) {
	if r.rights == nil {
		r.rights = make([]byte, unix.CmsgSpace(4*maxFiles))
	}
	n, size, _, _, err := r.conn.ReadMsgUnix(p, r.rights)
	if err != nil || n == 0 {
		return 0, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(r.rights[:size])
	for i := range messages {
		files, _ := unix.ParseUnixRights(&messages[i]) // the socket carries no other kind
		r.files = append(r.files, files...)
	}
	return n, err
}

func (r *receiver) take(n int) []int {
	n = min(n, len(r.files))
	files := slices.Clone(r.files[:n])
	r.files = r.files[n:]
	return files
}
