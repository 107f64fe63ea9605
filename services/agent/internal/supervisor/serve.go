package supervisor

import (
	"cmp"
	"fmt"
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

// The supervisor's descriptors: its first agent, and where later ones connect. It also inherits the lock, and holds it by doing nothing.
const (
	socketFD   = 3
	listenerFD = 4
)

// maxBacklog is how many notices may wait for the agent before mere measurements are dropped.
const maxBacklog = 4096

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
// reaps, so the pid of a child cannot be reused while it is listed here. It never touches a job's path.
type server struct {
	settings  settings
	brand     brand
	uid       int
	openFiles unix.Rlimit
	cgroups   cgroupPool
	cores     corePool
	kills     kills
	// families have processes, and gone are those that no agent has yet forgotten.
	families, gone map[familyID]*family
	lastFamily     familyID
	children       map[int]*child
	// orphans is the children file of the main thread, which inherits them.
	orphans  int
	buffer   []byte
	deadline Instant
	timer    *time.Timer
	armed    bool
	due      chan familyID
	measured chan measurement
	answers  chan notice

	// agent is nil while there is none. Notes and files are kept for the next.
	agent *agentEnd
	notes map[string][]byte
	files []int
	// backlog holds notices, so that a hung agent never blocks the supervisor.
	backlog  []notice
	quitting bool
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
	// The agent decides when jobs stop.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT,
		unix.SIGPIPE, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)

	agent := newAgentEnd(conn)
	var setup settings
	if err := agent.decoder.Decode(&setup); err != nil {
		return fmt.Errorf("reading the settings: %w", err)
	}
	s, err := newServer(setup)
	if err != nil {
		return err
	}
	arrivals, err := acceptAgents()
	if err != nil {
		return err
	}
	s.agent = agent
	agent.start(nil, nil)
	s.loop(arrivals)
	s.cgroups.destroy()
	_ = os.Remove(setup.Socket) // or else the next agent does
	return os.RemoveAll(setup.Scratch)
}

func newServer(setup settings) (*server, error) {
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, new(setup.Brand.mark(0))) // as for a job
	orphans, _ := unix.Open("/proc/self/task/"+strconv.Itoa(os.Getpid())+"/children", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	openFiles, err := jobsOpenFiles()
	return &server{
		settings: setup, brand: setup.Brand, uid: os.Getuid(), openFiles: openFiles, cgroups: cgroupPool{cgroupRoot: setup.Cgroups},
		families: map[familyID]*family{}, gone: map[familyID]*family{}, children: map[int]*child{}, notes: map[string][]byte{},
		orphans: orphans, buffer: make([]byte, 4096),
		timer: time.NewTimer(0), due: make(chan familyID), measured: make(chan measurement), answers: make(chan notice),
	}, err
}

// loop returns once no family is left, and no agent is there or has a reason to come.
func (s *server) loop(arrivals <-chan *net.UnixConn) {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	for len(s.families) > 0 || s.awaited() {
		var requests <-chan delivery
		var notices chan<- []notice
		arriving := arrivals
		if s.agent != nil {
			if arriving, requests = nil, s.agent.requests; len(s.backlog) > 0 {
				notices = s.agent.notices
			}
		}
		select {
		case conn := <-arriving:
			s.greet(conn)
		case r, ok := <-requests:
			if ok {
				s.handle(&r)
			} else {
				s.loseAgent()
			}
		case <-exits:
			s.reap()
		case id := <-s.due:
			s.measure(s.families[id])
		case m := <-s.measured:
			s.takeMeasurement(m)
		case answer := <-s.answers:
			s.tell(answer)
		case <-s.timer.C:
			s.tick()
		case notices <- s.backlog:
			s.backlog = nil
		}
	}
}

// tell drops a notice while there is no agent. The roll brings the next one up to date.
func (s *server) tell(n notice) {
	if s.agent != nil {
		s.backlog = append(s.backlog, n)
	}
}

func (s *server) handle(r *delivery) {
	for _, id := range r.Forget {
		s.forget(id)
	}
	if r.Verb == verbCall {
		defer closeAll(r.files)
	}
	f := cmp.Or(s.families[r.Family], s.gone[r.Family])
	switch {
	case r.Verb == verbRenew:
		s.deadline = r.Deadline
		s.checkLease()
	case r.Verb == verbFound:
		s.found(r)
	case r.Verb == verbQuit:
		s.quit()
	case r.Verb == verbNote && r.Family == 0:
		if s.notes[r.Key] = r.Note; len(r.files) > 0 {
			closeAll(s.files)
			s.files = r.files
		}
	case f != nil:
		s.handleFor(f, r)
	case r.ID != 0:
		s.tell(notice{ID: r.ID, Answer: &Answer{Error: commandOver}})
	}
}

func (s *server) handleFor(f *family, r *delivery) {
	switch r.Verb {
	case verbSignal:
		f.signalStarted(false, r.Signal)
	case verbSignalAll:
		s.signalAll(f, r.Signal)
	case verbStop:
		f.signalStarted(true, r.Signal)
		s.release(f)
	case verbDrain:
		f.draining = true
		s.release(f)
	case verbVouch:
		answer := new(Answer)
		if !s.holds(f, r.PID) {
			answer.Error = "it is no member"
		}
		s.tell(notice{ID: r.ID, Answer: answer})
	case verbCall:
		s.call(f, r.ID, r.Call, r.files)
	case verbNote:
		if f.notes == nil {
			f.notes = map[string][]byte{}
		}
		f.notes[r.Key] = r.Note
	case verbKill:
		s.kill(f, Finished)
		s.settle(f)
	default:
	}
}

// arm has the supervisor look at least once a second while there are jobs, because a timer
// stands still while the machine sleeps.
func (s *server) arm() {
	if !s.armed && (len(s.families) > 0 || s.agent == nil) {
		s.armed = true
		s.timer.Reset(s.nextTick())
	}
}

func (s *server) nextTick() time.Duration {
	if left := time.Duration(s.deadline - Now()); left > 0 {
		return min(left, time.Second)
	}
	return time.Second
}

func (s *server) tick() {
	if s.agent == nil && !s.reachable() {
		s.quit()
	}
	if len(s.families) > 0 && !s.cgroups.Memory {
		s.kills.look(time.Second / 2)
	}
	for _, f := range s.families {
		s.giveUp(f)
	}
	s.checkLease()
}

func (s *server) checkLease() {
	if Now() >= s.deadline {
		s.killAll(LeaseExpired)
	}
	s.armed = false
	s.arm()
}

func (s *server) quit() {
	s.quitting = true
	s.killAll(Abandoned)
}

func (s *server) killAll(fate Fate) {
	for _, f := range s.families {
		s.kill(f, fate)
		s.settle(f)
	}
}
