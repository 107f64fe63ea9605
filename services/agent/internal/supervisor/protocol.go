// Package supervisor starts jobs' processes and sees to it that they end.
//
// The supervisor is a small process beside the agent: the same binary, run
// again. It is a subreaper, so whatever a job forks stays among its descendants.
// It groups processes into families, one for each run, and reports a family gone
// only when the last of them is reaped, or is past running again. It kills every
// family when the lease passes without renewal. If the supervisor itself dies,
// the [Client] finds and kills what it left.
//
// It outlasts its agent, and hands its families to the next one, which may be
// of a later release. So messages only ever gain fields, and a change that an
// earlier supervisor would get wrong needs a new protocolVersion.
package supervisor

import (
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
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
	Umask    Umask
	// Terminal says that its stdin is one, which becomes that of its session.
	Terminal bool
}

// Umask takes the place of the agent's, if it is set.
type Umask struct {
	Set  bool
	Bits int
}

// Limits bound a family. Zero means no limit.
type Limits struct {
	CPUs   int
	Memory events.Megabytes
}

// Confinement keeps a family off what others have been given. An earlier supervisor passes it over.
type Confinement struct {
	// HostCPUs is how many the host offers in all. If the machine has as many, the
	// family runs on CPUs of its own, as many as its limits say. 0 leaves it free.
	HostCPUs int
	// Hidden has the numbers of the character devices that it cannot open.
	Hidden []uint64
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
	// HostShortage is a kill by the kernel for want of memory, within the family's own limit.
	HostShortage
)

// protocolVersion is the same in an agent and a supervisor that can work together.
const protocolVersion = 1

type (
	familyID uint32
	callID   uint64
	verb     int
)

const (
	verbRenew verb = iota
	verbFound
	verbSignal
	verbSignalAll
	verbStop
	verbKill
	verbVouch
	verbDrain
	verbCall
	verbNote
	verbQuit
	verbForget
)

// request goes from agent to supervisor. Descriptors travel beside it, and Files counts them.
type request struct {
	Verb     verb
	Family   familyID
	Launch   *Launch
	Files    int
	Signal   syscall.Signal
	Deadline Instant
	PID      int
	// ID names the notice that answers a call or a vouch.
	ID   callID
	Call *Call
	// Key and Note are for a family, or without one for the agent as a whole.
	Key  string
	Note []byte
	// Forget goes with any verb.
	Forget []familyID
}

// Launch is how a family begins.
type Launch struct {
	Command Command
	Limits  Limits
	Confinement
	// Lingers keeps the family when the processes that were started have ended.
	Lingers bool
	// Memo is for the next agent, which learns from it what the family is.
	Memo []byte
}

// notice goes from supervisor to agent. It is an answer, or else has the family's usage so far.
type notice struct {
	Family familyID
	// Ended says that the first process has, with Exit, or could not start for Errno.
	Ended bool
	Exit  events.Exit
	Errno syscall.Errno
	// Blocked says that the first process still waits to become its command.
	Blocked bool
	Gone    bool
	Fate    Fate
	Usage   events.Usage

	ID     callID
	Answer *Answer
}

// settings is the first message to a new supervisor.
type settings struct {
	Brand   brand
	Cgroups cgroupRoot
	Scratch string
	Socket  string
	// Confines is unset where the supervisor is of a release that knows no [Confinement].
	Confines bool
}

// roll is the first message to an agent that finds a supervisor. The descriptors that were left with it travel beside it.
type roll struct {
	Version    int
	PID        int
	Settings   settings
	Deadline   Instant
	Notes      map[string][]byte
	Files      int
	LastFamily familyID
	Families   []entry
}

// entry is a family in the roll. Its notices bring a new handle up to date.
type entry struct {
	ID      familyID
	Launch  *Launch
	Born    Instant
	Notes   map[string][]byte
	Notices []notice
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

func (s *sender) send(message any, files []int) error {
	if len(files) > 0 {
		s.rights = unix.UnixRights(files...)
	}
	return s.encoder.Encode(message)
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

func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, fmt.Errorf("%s is not a Unix socket", file.Name())
	}
	return socket, nil
}
