package supervisor

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// programName is the argv[0] by which the binary knows that it is to supervise.
const programName = "roost-supervisor"

// socketFD is the supervisor's socket. It also inherits the lock, and holds it by doing nothing.
const socketFD = 3

// Main takes over a process that was started as a supervisor, and never
// returns there. In any other process it does nothing.
func Main() {
	if len(os.Args) == 0 || os.Args[0] != programName {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, programName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// server is the supervisor's state. One goroutine owns it, and that one alone
// reaps, so the pid of a child cannot be reused while it is listed here.
type server struct {
	brand    brand
	cgroups  cgroupPool
	families map[familyID]*family
	children map[int]child
	// orphans is the children file of the main thread, which inherits them.
	orphans  int
	buffer   []byte
	deadline Instant
	timer    *time.Timer
	due      chan familyID
	// backlog holds notices, so that a hung agent never blocks the supervisor.
	backlog []notice
}

type delivery struct {
	request
	files []int
}

func serve() error {
	// Jobs must inherit neither the lock nor what the agent's own parent left open.
	for _, fd := range inspect(os.Getpid(), procfs.Proc.FileDescriptors) {
		syscall.CloseOnExec(int(fd))
	}
	conn, err := unixConn(os.NewFile(socketFD, "agent"))
	if err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming a subreaper: %w", err)
	}
	_ = os.WriteFile("/proc/self/comm", []byte(programName), 0) // for ps alone
	// The agent decides when jobs stop. Catching these, unlike ignoring them,
	// leaves jobs with the default actions.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT,
		unix.SIGPIPE, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)

	in := &receiver{conn: conn}
	decoder := gob.NewDecoder(bufio.NewReaderSize(in, 64<<10))
	var setup settings
	if err := decoder.Decode(&setup); err != nil {
		return fmt.Errorf("reading the settings: %w", err)
	}
	s := newServer(setup)
	requests, notices := make(chan delivery, 64), make(chan []notice)
	go readRequests(decoder, in, requests)
	go writeNotices(conn, notices)
	s.loop(requests, notices)
	s.cgroups.destroy()
	return os.RemoveAll(setup.Scratch)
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

func newServer(setup settings) *server {
	setup.Brand.stamp(0)
	orphans, _ := unix.Open("/proc/self/task/"+strconv.Itoa(os.Getpid())+"/children", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return &server{
		brand: setup.Brand, cgroups: cgroupPool{cgroupRoot: setup.Cgroups},
		families: map[familyID]*family{}, children: map[int]child{},
		orphans: orphans, buffer: make([]byte, 4096),
		timer: time.NewTimer(0), due: make(chan familyID),
	}
}

func readRequests(decoder *gob.Decoder, in *receiver, requests chan<- delivery) {
	defer close(requests)
	for {
		var r request
		if decoder.Decode(&r) != nil {
			return
		}
		requests <- delivery{r, in.take(r.Files)}
	}
}

func writeNotices(conn io.Writer, notices <-chan []notice) {
	encoder := gob.NewEncoder(conn)
	for batch := range notices {
		_ = encoder.Encode(batch) // the reader notices a dead agent
	}
}

// loop returns once the agent is gone and so is every process.
func (s *server) loop(requests <-chan delivery, notices chan<- []notice) {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	for requests != nil || len(s.children) > 0 {
		out := notices
		if len(s.backlog) == 0 {
			out = nil
		}
		select {
		case r, ok := <-requests:
			if !ok {
				requests = nil
				s.killAll(Abandoned)
				continue
			}
			s.handle(&r)
		case <-exits:
			s.reap()
		case id := <-s.due:
			s.measure(s.families[id])
		case <-s.timer.C:
			s.checkLease()
		case out <- s.backlog:
			s.backlog = nil
		}
	}
}

func (s *server) handle(r *delivery) {
	f := s.families[r.Family]
	switch r.Verb {
	case verbRenew:
		s.deadline = r.Deadline
		s.checkLease()
	case verbFound:
		s.found(r)
	case verbJoin:
		s.spawn(f, r)
	case verbSignal:
		s.signalGroups(f, r.Process, r.Signal)
	case verbSignalAll:
		s.signalAll(f, r.Signal)
	case verbStop:
		s.signalGroups(f, 0, r.Signal)
		s.release(f)
	case verbDrain:
		s.drain(f)
	case verbVouch:
		s.vouch(f, r)
	case verbKill:
		s.kill(f, Finished)
		s.settle(f)
	}
}

// checkLease looks at least once a second while there are jobs, because a timer
// stands still while the machine sleeps.
func (s *server) checkLease() {
	left := time.Duration(s.deadline - Now())
	if left <= 0 {
		s.killAll(LeaseExpired)
	} else if len(s.families) > 0 {
		s.timer.Reset(min(left, time.Second))
	}
}

func (s *server) killAll(fate Fate) {
	for _, f := range s.families {
		s.kill(f, fate)
		s.settle(f)
	}
}
