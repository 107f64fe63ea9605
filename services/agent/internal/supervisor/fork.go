package supervisor

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// syscall.ForkExec stops the whole Go runtime until its child has reached the new program, which on a
// dead filesystem is never. So the supervisor forks by itself. A child has no runtime:
// it only makes a list of system calls, the last of which is the exec.

// failedStatus is the exit code of a child that could not become its command.
const failedStatus = 127

// usualSlack is the kernel's timer slack, in nanoseconds. The supervisor has more.
const usualSlack = 50_000

// call is a system call. An optional one may fail.
type call struct {
	number   uintptr
	args     [4]uintptr
	optional bool
}

// plan is what a child does, and the memory that its calls point to. It must be kept until the child is reaped.
type plan struct {
	// block and unblock surround clone, so that the child runs none of Go's signal handlers.
	block, clone, unblock call
	calls                 []call
	// errno is where a child that fails says why, and pid where the kernel names it.
	errno *uint32
	pid   int32

	// command keeps the groups that a call points to.
	command         *Command
	path, dir, name *byte
	args, env       []*byte
	cloneArgs       cloneArgs
	openFiles, mark unix.Rlimit
	cpus            unix.CPUSet
	// every and before are signal masks, and action is the kernel's for SIG_DFL.
	every, before uint64
	action        [4]uint64
}

// cloneArgs is the kernel's struct clone_args.
type cloneArgs struct {
	flags, _, _, parentTID, exitSignal, _, _, _, _, _, cgroup uint64
}

func address[T any](pointer *T) uintptr { return uintptr(unsafe.Pointer(pointer)) }

// jobsOpenFiles returns the limit that the agent began with, before Go raised it.
func jobsOpenFiles() (limit unix.Rlimit, err error) {
	// Go keeps that limit to itself, and puts it back only for an exec. This one fails.
	_ = syscall.Exec("", nil, nil)
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return limit, err
	}
	return limit, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit.Max, Max: limit.Max})
}

// newPlan is never inlined, which keeps the plan off the stack, where its addresses could change.
//
//go:noinline
func newPlan(c *Command, files []int, openFiles, mark unix.Rlimit) (*plan, error) {
	const maskSize = 8
	p := &plan{command: c, calls: make([]call, 0, 88), openFiles: openFiles, mark: mark, every: math.MaxUint64}
	var faults [5]error
	p.path, faults[0] = syscall.BytePtrFromString(c.Path)
	p.dir, faults[1] = syscall.BytePtrFromString(cmp.Or(c.Dir, "/"))
	p.name, faults[2] = syscall.BytePtrFromString(c.Hostname)
	p.args, faults[3] = syscall.SlicePtrFromStrings(c.Args)
	p.env, faults[4] = syscall.SlicePtrFromStrings(c.Env)
	if err := cmp.Or(faults[:]...); err != nil {
		return nil, err
	}
	p.block = call{number: unix.SYS_RT_SIGPROCMASK, args: [4]uintptr{unix.SIG_SETMASK, address(&p.every), address(&p.before), maskSize}}
	p.unblock = call{number: unix.SYS_RT_SIGPROCMASK, args: [4]uintptr{unix.SIG_SETMASK, address(&p.before), 0, maskSize}}
	p.confine(c)
	// It lets go of the supervisor's descriptors and signal handlers before it touches a path.
	const streams, signals = 3, 64
	for i := range streams {
		if i < len(files) {
			p.must(unix.SYS_DUP3, uintptr(files[i]), uintptr(i))
		} else {
			p.try(unix.SYS_CLOSE, uintptr(i))
		}
	}
	if c.Terminal {
		p.must(unix.SYS_IOCTL, 0, unix.TIOCSCTTY)
	}
	p.try(unix.SYS_CLOSE_RANGE, streams, math.MaxInt32) // Before Linux 5.9 they stay open until the exec.
	p.try(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, address(&p.openFiles))
	p.try(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, usualSlack)
	for signal := range uintptr(signals) {
		p.try(unix.SYS_RT_SIGACTION, signal+1, address(&p.action), 0, maskSize)
	}
	p.must(unix.SYS_RT_SIGPROCMASK, unix.SIG_UNBLOCK, address(&p.every), 0, maskSize)
	p.must(unix.SYS_CHDIR, address(p.dir))
	p.must(unix.SYS_EXECVE, address(p.path), address(&p.args[0]), address(&p.env[0]))
	return p, nil
}

// confine gives the child its session, mark, name and account.
func (p *plan) confine(c *Command) {
	p.must(unix.SYS_SETSID)
	// This fails under a finite hard limit. Orphans then go by their session.
	p.try(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_LOCKS, address(&p.mark))
	if c.Hostname != "" {
		p.must(unix.SYS_UNSHARE, unix.CLONE_NEWUTS)
		p.must(unix.SYS_SETHOSTNAME, address(p.name), uintptr(len(c.Hostname)))
	}
	if c.Umask.Set {
		p.must(unix.SYS_UMASK, uintptr(c.Umask.Bits))
	}
	if who := c.Credential; who != nil {
		p.must(setgroups, uintptr(len(who.Groups)), address(unsafe.SliceData(who.Groups)))
		p.must(setgid, uintptr(who.Gid))
		p.must(setuid, uintptr(who.Uid))
	}
	// It follows the thread that forks. No goroutine here locks one, so none ever ends.
	p.must(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
}

func (p *plan) must(number uintptr, args ...uintptr) {
	p.calls = append(p.calls, call{number: number})
	copy(p.calls[len(p.calls)-1].args[:], args)
}

func (p *plan) try(number uintptr, args ...uintptr) {
	p.must(number, args...)
	p.calls[len(p.calls)-1].optional = true
}

func (p *plan) cloneWith(flags uintptr, group *cgroup) {
	switch {
	case group != nil:
		p.cloneArgs = cloneArgs{
			flags: uint64(flags) | unix.CLONE_INTO_CGROUP, parentTID: uint64(address(&p.pid)), exitSignal: uint64(unix.SIGCHLD), cgroup: uint64(group.fd),
		}
		p.clone = call{number: unix.SYS_CLONE3, args: [4]uintptr{address(&p.cloneArgs), unsafe.Sizeof(p.cloneArgs)}}
	case runtime.GOARCH == "s390x":
		p.clone = call{number: unix.SYS_CLONE, args: [4]uintptr{0, flags | uintptr(unix.SIGCHLD), address(&p.pid)}}
	default:
		p.clone = call{number: unix.SYS_CLONE, args: [4]uintptr{flags | uintptr(unix.SIGCHLD), 0, address(&p.pid)}}
	}
}

// failure says why a child that has been reaped never became its command, or 0 if it did.
func (p *plan) failure() syscall.Errno { return syscall.Errno(atomic.LoadUint32(p.errno)) }

// startCopy forks with a copy of the supervisor's memory, which any machine can, at twice the cost of a short job.
func (p *plan) startCopy(group *cgroup) (int, error) {
	shared, err := unix.Mmap(-1, 0, 4, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return 0, err
	}
	runtime.AddCleanup(p, func(shared []byte) { _ = unix.Munmap(shared) }, shared)
	p.errno = (*uint32)(unsafe.Pointer(&shared[0]))
	p.cloneWith(0, group)
	pid, errno := p.fork()
	if errno != 0 {
		return 0, errno
	}
	return int(pid), nil
}

// fork may not grow the stack, allocate or be preempted.
//
//go:nosplit
//go:norace
func (p *plan) fork() (pid uintptr, errno syscall.Errno) {
	_, _ = p.block.do()
	if pid, errno = p.clone.do(); pid != 0 {
		_, _ = p.unblock.do()
		return pid, errno
	}
	for i := 0; errno == 0 || p.calls[i-1].optional; i++ {
		_, errno = p.calls[i].do()
	}
	*p.errno = uint32(errno)
	for {
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, failedStatus, 0, 0)
	}
}

//go:nosplit
//go:norace
func (c *call) do() (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], 0, 0)
	return result, errno
}

// SetsHostnames reports whether this process, and so its supervisor, may give a command a hostname.
func SetsHostnames() bool {
	return statusOf(os.Getpid()).CapEff&(1<<unix.CAP_SYS_ADMIN) != 0
}
