package supervisor

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// A young family's memory is measured often, and an old one's less so.
const (
	minMeasureInterval = 100 * time.Millisecond
	maxMeasureInterval = time.Second
)

// maxBacklog is how many notices may wait for the agent before mere measurements are dropped.
const maxBacklog = 4096

// family is the processes of one run.
type family struct {
	id     familyID
	limits Limits
	// lingers keeps the family when the processes that were started have ended.
	lingers bool
	// draining keeps it, in place of that, for as long as it has any member.
	draining bool
	uid      int64
	cgroup   *cgroup
	// roots are its members among the supervisor's own children. Every other
	// member descends from one of them, so a family without roots is empty.
	roots map[int]processID
	dying bool
	fate  Fate
	usage events.Usage
	born  time.Time
	gauge *time.Timer
}

// child is a process that the supervisor started or adopted. An orphan has no
// process id, and one that belongs to no family is being killed.
type child struct {
	family  *family
	process processID
}

func (s *server) found(r *delivery) {
	f := &family{
		id: r.Family, limits: r.Limits, lingers: r.Lingers, uid: int64(os.Getuid()),
		cgroup: s.cgroups.get(r.Limits), roots: map[int]processID{}, born: time.Now(),
	}
	if r.Command.Credential != nil {
		f.uid = int64(r.Command.Credential.Uid)
	}
	f.gauge = time.AfterFunc(minMeasureInterval, func() { s.due <- f.id })
	s.families[f.id] = f
	if Now() >= s.deadline {
		f.dying, f.fate = true, LeaseExpired
	}
	if !s.spawn(f, r) {
		f.dying = true
		s.settle(f)
	}
	s.checkLease()
}

func (s *server) spawn(f *family, r *delivery) bool {
	files := make([]uintptr, len(r.files))
	for i, fd := range r.files {
		files[i] = uintptr(fd)
		defer unix.Close(fd)
	}
	if f == nil || f.dying {
		return false // the family's end tells the agent
	}
	// Pdeathsig follows the thread that forks. No goroutine here locks one, so none ever ends.
	attributes := &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL, Credential: r.Command.Credential}
	if f.cgroup != nil {
		attributes.UseCgroupFD, attributes.CgroupFD = true, f.cgroup.fd
	}
	s.brand.stamp(f.id)
	pid, err := withHostname(r.Command.Hostname, func() (int, error) {
		return syscall.ForkExec(r.Command.Path, r.Command.Args, &syscall.ProcAttr{Dir: r.Command.Dir, Env: r.Command.Env, Files: files, Sys: attributes})
	})
	if err != nil {
		errno := syscall.EINVAL
		errors.As(err, &errno)
		s.backlog = append(s.backlog, notice{Family: f.id, Process: r.Process, Errno: errno, Usage: f.usage})
		return false
	}
	s.children[pid], f.roots[pid] = child{f, r.Process}, r.Process
	return true
}

// reap collects the children that have ended. A process hands its own children
// to the supervisor before it can be reaped, so adopting after each one tells
// whether its family is empty.
func (s *server) reap() {
	s.adopt()
	for {
		var status unix.WaitStatus
		var used unix.Rusage
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, &used)
		if pid <= 0 {
			return
		}
		c := s.children[pid]
		delete(s.children, pid)
		s.adopt()
		if c.family != nil {
			delete(c.family.roots, pid)
			c.family.charge(&used)
			s.ended(c, status)
		}
	}
}

func (s *server) ended(c child, status unix.WaitStatus) {
	f := c.family
	if f.lingers && f.cgroup != nil && s.cgroups.overMemory(f.cgroup) {
		s.kill(f, OverMemory)
	}
	if c.process != 0 && f.fate == Finished {
		exit := events.Exit{Code: status.ExitStatus()}
		if status.Signaled() {
			exit = events.Exit{Signal: int(status.Signal())}
		}
		s.backlog = append(s.backlog, notice{Family: f.id, Process: c.process, Exit: exit, Usage: f.usage})
	}
	s.review(f)
}

// release stops a family from lingering.
func (s *server) release(f *family) {
	if f != nil {
		f.lingers = false
		s.review(f)
	}
}

func (s *server) drain(f *family) {
	if f != nil {
		f.draining = true
		s.release(f)
	}
}

// review ends a family of which only orphans are left.
func (s *server) review(f *family) {
	needed := f.lingers
	for _, process := range f.roots {
		needed = needed || process != 0 || f.draining
	}
	if !needed {
		s.kill(f, Finished)
	}
	s.settle(f)
}

func (f *family) charge(used *unix.Rusage) {
	seconds := func(t unix.Timeval) events.Seconds { return events.Seconds(float64(t.Nano()) / 1e9) }
	usage := events.Usage{UserCPU: seconds(used.Utime), SystemCPU: seconds(used.Stime), PeakMemory: 1}
	// Until it execs, a child shares the supervisor's memory, and its peak starts from there.
	var own unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &own) == nil && used.Maxrss > own.Maxrss {
		usage.PeakMemory = megabytes(used.Maxrss)
	}
	f.usage = f.usage.Plus(usage)
}

// adopt gives each new orphan to its family, and kills one that has none to live in.
func (s *server) adopt() {
	for _, pid := range s.listOrphans() {
		if _, known := s.children[pid]; known {
			continue
		}
		f := s.familyOf(pid)
		s.children[pid] = child{family: f}
		if f != nil {
			f.roots[pid] = 0
		}
		if f == nil || f.dying {
			killWithGroup(pid)
		}
	}
}

// listOrphans may list other children too.
func (s *server) listOrphans() []int {
	if s.orphans < 0 {
		return children(os.Getpid())
	}
	var text strings.Builder
	for {
		n, _ := unix.Pread(s.orphans, s.buffer, int64(text.Len()))
		text.Write(s.buffer[:max(n, 0)])
		// The kernel fills a page before it stops short of the end.
		if n < len(s.buffer)/2 {
			return parsePIDs(strings.Fields(text.String()))
		}
	}
}

func (s *server) familyOf(pid int) *family {
	// Another user's process can copy a mark, but must not be charged to its family.
	id, marked := s.brand.read(pid)
	if f := s.families[id]; marked && f != nil && (f.uid == 0 || f.uid == int64(statusOf(pid).UIDs[0])) {
		return f
	}
	for _, f := range s.families {
		if f.cgroup != nil && f.cgroup.holds(pid) {
			return f
		}
	}
	session, _ := unix.Getsid(pid)
	return s.children[session].family
}

// killWithGroup takes the process group too, which catches a child that is
// being forked. Jobs have sessions of their own, so the group is the job's.
func killWithGroup(pid int) {
	if group, err := unix.Getpgid(pid); err == nil && group > 1 {
		_ = unix.Kill(-group, unix.SIGKILL)
	}
	_ = unix.Kill(pid, unix.SIGKILL)
}

// kill ends the family's roots. Their children become orphans, and adopt ends those.
func (s *server) kill(f *family, fate Fate) {
	if f == nil || f.dying {
		return
	}
	f.dying, f.fate = true, fate
	if f.cgroup != nil && len(f.roots) > 0 {
		f.cgroup.kill()
	}
	for pid := range f.roots {
		killWithGroup(pid)
	}
}

// settle reports a dying family gone once it is empty.
func (s *server) settle(f *family) {
	if f == nil || !f.dying || len(f.roots) > 0 {
		return
	}
	if f.cgroup != nil && s.cgroups.put(f.cgroup) {
		f.fate = OverMemory
		f.usage.PeakMemory = max(f.usage.PeakMemory, f.limits.Memory)
	}
	f.gauge.Stop()
	delete(s.families, f.id)
	s.backlog = append(s.backlog, notice{Family: f.id, Gone: true, Fate: f.fate, Usage: f.usage})
}

func (s *server) members(f *family) []int {
	s.adopt()
	return withDescendants(slices.Collect(maps.Keys(f.roots)))
}

// vouch answers as if for a process that ended at once, or that could not start if the pid is no member.
func (s *server) vouch(f *family, r *delivery) {
	if f == nil {
		return // the family's end tells the agent
	}
	answer := notice{Family: f.id, Process: r.Process, Usage: f.usage}
	if !s.holds(f, r.PID) {
		answer.Errno = unix.ESRCH
	}
	s.backlog = append(s.backlog, answer)
}

// holds goes up from the process, since a list of children can miss one while others come and go.
func (s *server) holds(f *family, pid int) bool {
	s.adopt()
	for ; pid > 1; pid = statOf(pid).PPID {
		if c, ok := s.children[pid]; ok {
			return c.family == f
		}
	}
	return false
}

// signalGroups signals the process group of one started process, or of each if only is 0.
func (*server) signalGroups(f *family, only processID, signal syscall.Signal) {
	if f == nil {
		return
	}
	for pid, process := range f.roots {
		if process != 0 && (only == 0 || only == process) {
			_ = unix.Kill(-pid, signal)
		}
	}
}

// signalAll goes round again for the processes that were forked meanwhile.
func (s *server) signalAll(f *family, signal syscall.Signal) {
	const maxRounds = 10
	told := map[int]bool{}
	for round, before := 0, -1; f != nil && round < maxRounds && len(told) > before; round++ {
		before = len(told)
		for _, pid := range s.members(f) {
			if !told[pid] {
				told[pid] = true
				_ = unix.Kill(pid, signal)
			}
		}
	}
}

// measure reports the family's usage, and enforces its memory limit where no cgroup does.
func (s *server) measure(f *family) {
	if f == nil || f.dying {
		return
	}
	members := s.members(f)
	memory := memoryOf(members, f.usage.PeakMemory)
	f.usage.PeakMemory = max(f.usage.PeakMemory, memory)
	if len(s.backlog) < maxBacklog {
		s.backlog = append(s.backlog, notice{Family: f.id, Usage: f.usage.Plus(timeOf(members))})
	}
	if f.limits.Memory > 0 && memory > f.limits.Memory && (f.cgroup == nil || !s.cgroups.Memory) {
		s.kill(f, OverMemory)
		return
	}
	f.gauge.Reset(min(max(time.Since(f.born)/8, minMeasureInterval), maxMeasureInterval))
}
