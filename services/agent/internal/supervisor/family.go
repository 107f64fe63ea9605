package supervisor

import (
	"cmp"
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// stuckAfter is how long a family may take to die before it is asked whether it ever will.
const stuckAfter = 3 * time.Second

// family is the processes of one run.
type family struct {
	id     familyID
	launch *Launch
	notes  map[string][]byte
	// lingers keeps the family when the processes that were started have ended.
	lingers bool
	// draining keeps it, in place of that, for as long as it has any member.
	draining bool
	uid      int64
	cgroup   *cgroup
	// cores is nil unless it is confined to some.
	cores []int
	// roots are its members among the supervisor's own children. Every other
	// member descends from one of them, so a family without roots is empty.
	roots map[int]*child
	// first is the pid of the process that founded it, until ending says how that ended.
	first   int
	blocked bool
	ending  *notice
	// remotes has nil for one that is closed, so that it cannot start again.
	remotes map[string]*remote
	open    int

	// signalled says that it has been asked to stop.
	signalled, dying bool
	born, killed     Instant
	fate             Fate
	usage            events.Usage
	gauge            *time.Timer
}

// child is a process that the supervisor started or adopted. An orphan has no
// plan, and one that belongs to no family is being killed.
type child struct {
	family *family
	plan   *plan
	remote *remote
	// guest says that the family does not wait for it.
	guest bool
	// running says that it has been seen to be past its exec.
	running bool
}

func (s *server) found(r *delivery) {
	command := &r.Launch.Command
	f := &family{
		id: r.Family, launch: r.Launch, lingers: r.Launch.Lingers, uid: int64(s.uid),
		cores: s.coresFor(r.Launch), roots: map[int]*child{},
	}
	f.cgroup = s.cgroups.get(r.Launch.Limits, s.cpusetOf(f.cores), r.Launch.Hidden)
	if command.Credential != nil {
		f.uid = int64(command.Credential.Uid)
	}
	if !s.cgroups.Memory {
		s.kills.look(time.Second)
	}
	f.born, f.gauge = Now(), time.AfterFunc(minMeasureInterval, func() { s.due <- f.id })
	s.families[f.id], s.lastFamily = f, max(s.lastFamily, f.id)
	var err error
	if f.born >= s.deadline {
		s.kill(f, LeaseExpired)
	} else if f.first, err = s.spawn(f, command, r.files); err != nil {
		errno, ok := errors.AsType[syscall.Errno](err)
		if !ok {
			errno = syscall.EINVAL
		}
		s.firstEnded(f, events.Exit{}, errno)
		s.kill(f, Finished)
	}
	// On a network filesystem, even closing a file waits for the server.
	go closeAll(r.files)
	s.settle(f)
	s.arm()
}

func closeAll(files []int) {
	for _, fd := range files {
		_ = unix.Close(fd)
	}
}

func (s *server) spawn(f *family, command *Command, files []int) (int, error) {
	if f.cgroup == nil && len(f.launch.Hidden) > 0 {
		return 0, syscall.ENOMEM // as the kernel says of a cgroup that it cannot make
	}
	p, err := newPlan(command, files, s.openFiles, s.brand.mark(f.id))
	if err != nil {
		return 0, err
	}
	p.runOn(f.cores)
	pid, err := p.start(f.cgroup)
	if err == nil {
		c := &child{family: f, plan: p}
		s.children[pid], f.roots[pid] = c, c
	}
	return pid, err
}

func (s *server) firstEnded(f *family, exit events.Exit, errno syscall.Errno) {
	f.first, f.ending = 0, &notice{Family: f.id, Ended: true, Exit: exit, Errno: errno, Usage: f.usage}
	s.tell(*f.ending)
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
		if c != nil && c.family != nil {
			delete(c.family.roots, pid)
			c.family.charge(&used)
			s.ended(pid, c, status)
		}
	}
}

func (s *server) ended(pid int, c *child, status unix.WaitStatus) {
	f := c.family
	if !f.dying {
		if fate := s.starved(f, status); fate != Finished {
			s.kill(f, fate)
		}
	}
	exit := events.Exit{Code: status.ExitStatus()}
	if status.Signaled() {
		exit = events.Exit{Signal: int(status.Signal())}
	}
	switch {
	case c.plan == nil || f.fate != Finished:
	case c.remote != nil:
		c.remote.end(exit, c.plan.failure())
	case pid == f.first:
		s.firstEnded(f, exit, c.plan.failure())
		f.lingers = f.lingers && c.plan.failure() == 0
	}
	s.review(f)
}

// release stops a family from lingering.
func (s *server) release(f *family) {
	f.lingers = false
	s.review(f)
}

// review ends a family of which only orphans and guests are left.
func (s *server) review(f *family) {
	needed := f.lingers
	for _, c := range f.roots {
		needed = needed || !c.guest && (c.plan != nil || f.draining)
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

// killWithGroup takes the process group too, which catches a child that is
// being forked. Jobs have sessions of their own, so the group is the job's,
// unless the child has yet to leave the supervisor's.
func killWithGroup(pid int) {
	if group, err := unix.Getpgid(pid); err == nil && group > 1 && group != os.Getpid() {
		_ = unix.Kill(-group, unix.SIGKILL)
	}
	_ = unix.Kill(pid, unix.SIGKILL)
}

// kill ends the family's roots. Their children become orphans, and adopt ends those.
func (s *server) kill(f *family, fate Fate) {
	if f == nil || f.dying {
		return
	}
	f.dying, f.fate, f.killed = true, fate, Now()
	if f.cgroup != nil && len(f.roots) > 0 {
		f.cgroup.kill()
	}
	for pid := range f.roots {
		killWithGroup(pid)
	}
}

// giveUp lets go of a dying family whose members wait in the kernel, so that its slot is free.
func (s *server) giveUp(f *family) {
	// Its kill signal has ended the first process in all but name, so there is no work left to save.
	if f.signalled && f.first != 0 && doomed(f.first) {
		s.kill(f, Finished)
	}
	if !f.dying || Now() < f.killed.Add(stuckAfter) || !killAndCheck(s.members(f)) {
		return
	}
	for _, c := range f.roots {
		c.family = nil
	}
	clear(f.roots)
	s.settle(f)
}

// settle reports a dying family gone once it is empty. It is remembered until an agent has dealt with that.
func (s *server) settle(f *family) {
	if f == nil || !f.dying || len(f.roots) > 0 || s.families[f.id] == nil {
		return
	}
	if f.cgroup != nil {
		f.fate = cmp.Or(s.cgroups.put(f.cgroup), f.fate)
	}
	if f.fate == OverMemory {
		f.usage.PeakMemory = max(f.usage.PeakMemory, f.launch.Limits.Memory)
	}
	for _, r := range f.remotes {
		if r != nil {
			r.end(events.Exit{}, syscall.ECANCELED)
		}
	}
	f.gauge.Stop()
	s.cores.give(f.cores)
	delete(s.families, f.id)
	s.gone[f.id] = f
	s.tell(f.farewell())
}

func (f *family) farewell() notice {
	return notice{Family: f.id, Gone: true, Fate: f.fate, Usage: f.usage}
}

func (s *server) forget(id familyID) {
	if f := s.gone[id]; f != nil {
		for name := range f.remotes {
			f.hangUp(name)
		}
		delete(s.gone, id)
	}
}

// signalGroup reaches a child that has yet to make its group, too.
func signalGroup(pid int, signal syscall.Signal) {
	if unix.Kill(-pid, signal) != nil {
		_ = unix.Kill(pid, signal)
	}
}

// signalStarted signals the group of the first process, and if all is set, of each other that was started.
func (f *family) signalStarted(all bool, signal syscall.Signal) {
	f.signalled = true
	for pid, c := range f.roots {
		if c.plan != nil && (all || pid == f.first) {
			signalGroup(pid, signal)
		}
	}
}

// signalAll goes round again for the processes that were forked meanwhile.
func (s *server) signalAll(f *family, signal syscall.Signal) {
	const maxRounds = 10
	told := map[int]bool{}
	for round, before := 0, -1; round < maxRounds && len(told) > before; round++ {
		before = len(told)
		for _, pid := range s.members(f) {
			if !told[pid] {
				told[pid] = true
				_ = unix.Kill(pid, signal)
			}
		}
	}
}
