package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// handover is how long an earlier supervisor gets to finish by itself.
	handover = 3 * time.Second
	// leaseSlack is how long past the lease a supervisor may take before it counts as hung.
	leaseSlack = time.Second
)

// Options say whose supervisor it is.
type Options struct {
	// Identity is the same in all of an agent's sessions, and no other agent has it.
	Identity string
	// LockFile is held for as long as a supervisor lives. Its socket is beside it.
	LockFile string
	// Scratch is a directory that the supervisor removes when it ends.
	Scratch string
	// Cgroup, if the host has it, is the jobs' alone, and is used in place of the agent's own.
	Cgroup string
	// NoCgroups does without cgroups even where the host has them.
	NoCgroups bool
	Logger    *slog.Logger
}

// Client is the agent's side. It starts a new supervisor when one has died.
type Client struct {
	settings settings
	lock     *os.File
	log      *slog.Logger
	// closed ends the wait for processes that do not die.
	closed chan struct{}

	mu       sync.Mutex
	link     *link
	deadline Instant
	backstop *time.Timer
	families familyID
	// notes and kept are what a new supervisor is told of the agent.
	notes map[string][]byte
	kept  *os.File
}

// Open takes over the supervisor that an earlier agent left, and returns what that has.
// If there is none, it returns nil for that, once every process of the earlier agents is dead.
func Open(ctx context.Context, options Options) (*Client, *Legacy, error) {
	lock, err := os.OpenFile(options.LockFile, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, nil, err
	}
	c := &Client{
		lock: lock, log: options.Logger, closed: make(chan struct{}), notes: map[string][]byte{},
		settings: settings{Brand: brandOf(options.Identity), Scratch: options.Scratch, Socket: options.LockFile + ".sock", Confines: true},
	}
	if legacy := c.inherit(); legacy != nil {
		return c, legacy, nil
	}
	patience, cancel := context.WithTimeout(ctx, handover)
	defer cancel()
	_ = await(patience.Done(), c.tryLock) // the sweep ends one that hangs
	if !options.NoCgroups {
		c.settings.Cgroups = findCgroupRoot(c.settings.Brand.String(), options.Cgroup)
	}
	if !await(ctx.Done(), func() bool { return c.sweep() && c.tryLock() }) {
		return nil, nil, errors.Join(fmt.Errorf("the processes of earlier jobs do not die: %w", ctx.Err()), lock.Close())
	}
	c.settings.Cgroups = c.settings.Cgroups.create()
	return c, nil, nil
}

func (c *Client) tryLock() bool {
	return unix.Flock(int(c.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

// sweep kills the agent's processes without a supervisor's help, and reports
// whether none is left that could run again.
func (c *Client) sweep() bool {
	c.settings.Cgroups.kill()
	if found, stuck := c.settings.Brand.sweep(); found {
		return stuck
	}
	return !c.settings.Cgroups.populated()
}

// await reports whether the condition came true before the channel closed. It
// is for the death of processes that are not children, which sends no signal.
func await(giveUp <-chan struct{}, condition func() bool) bool {
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 200*time.Millisecond) {
		select {
		case <-giveUp:
			return false
		case <-time.After(pause):
		}
	}
	return true
}

// Isolation says in words how jobs are confined.
func (c *Client) Isolation() string {
	switch root := c.settings.Cgroups; {
	case root.Memory:
		return "cgroups"
	case root.Dir != "":
		return "cgroups for clean-up, memory by measuring"
	}
	return "process tree, memory by measuring"
}

// Connect starts the supervisor ahead of the first job.
func (c *Client) Connect() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.connect()
}

func (c *Client) connect() error {
	if c.link != nil {
		if !c.link.dead() {
			return nil
		}
		<-c.link.over // its sweep would kill the new one's jobs
	}
	l, err := c.spawn()
	if err != nil {
		return fmt.Errorf("starting the supervisor: %w", err)
	}
	_ = l.sender.send(c.settings, nil) // as in link.send
	l.send(&request{Verb: verbRenew, Deadline: c.deadline})
	for key, note := range c.notes {
		l.send(&request{Verb: verbNote, Key: key, Note: note}, c.kept)
	}
	c.link = l
	go c.listen(l)
	return nil
}

func (c *Client) spawn() (*link, error) {
	c.tryLock() // A supervisor that was inherited took the lock with it.
	listener, err := listenAt(c.settings.Socket)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "agent")
	defer theirs.Close()
	conn, err := unixConn(os.NewFile(uintptr(pair[0]), "supervisor"))
	if err != nil {
		return nil, err
	}
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{programName}, Env: []string{"GOMAXPROCS=1"}, Dir: "/",
		Stderr: os.Stderr, ExtraFiles: []*os.File{theirs, listener, c.lock},
		// A signal to the agent's process group must leave it to look after the jobs.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	if home := c.settings.Cgroups.Home; home != "" {
		set(home, "cgroup.procs", strconv.Itoa(command.Process.Pid))
	}
	l := newLink(conn)
	l.process = command.Process
	return l, nil
}

func (c *Client) listen(l *link) {
	defer close(l.over)
	left, detached := l.receive()
	if detached {
		return
	}
	// That of an earlier agent is no child, and leaves no word of how it ended.
	if state, err := l.process.Wait(); err != nil || !state.Success() {
		if len(left) > 0 {
			c.log.Error("the supervisor died, so its jobs are killed", "jobs", len(left))
		}
		await(c.closed, c.sweep) // if it gives up, the next session goes on
	}
	for _, f := range left {
		f.take(&notice{Gone: true, Fate: Abandoned, Usage: f.Usage()})
	}
}

// Renew lets processes live until the deadline.
func (c *Client) Renew(deadline Instant) {
	c.mu.Lock()
	c.deadline = deadline
	if c.backstop != nil {
		c.backstop.Stop()
	}
	c.backstop = time.AfterFunc(time.Duration(deadline-Now())+leaseSlack, c.enforce)
	l := c.link
	c.mu.Unlock()
	if l != nil {
		l.send(&request{Verb: verbRenew, Deadline: deadline})
	}
}

// enforce kills a supervisor that has let a family outlive the lease.
func (c *Client) enforce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil || Now() < c.deadline {
		return
	}
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	if len(c.link.families) > 0 {
		_ = c.link.process.Kill()
	}
}

// Start founds a family with its first process, whose descriptors are copies of
// the files. Unless it lingers, the family ends with the last process that was started.
func (c *Client) Start(launch *Launch, files ...*os.File) (*Family, error) {
	c.mu.Lock()
	err := c.connect()
	c.families++
	f := newFamily(c.link, c.families)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	f.link.add(f)
	f.link.send(&request{Verb: verbFound, Family: f.id, Launch: launch}, files...)
	return f, nil
}

// Note leaves something for the next agent. A file, if there is one, takes the place of any other, and must stay open.
func (c *Client) Note(key string, note []byte, file *os.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.notes[key], c.kept = note, cmp.Or(file, c.kept); c.link != nil {
		c.link.send(&request{Verb: verbNote, Key: key, Note: note}, file)
	}
}

// Detach is [Client.Close] for an agent that leaves its families to the next one.
func (c *Client) Detach() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backstop != nil {
		c.backstop.Stop()
	}
	if l := c.link; l != nil {
		l.detach()
		<-l.over
	}
	return c.lock.Close()
}

// Close kills whatever still runs, and ends the supervisor.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backstop != nil {
		c.backstop.Stop()
	}
	if l := c.link; l != nil {
		impatience := time.AfterFunc(handover+stuckAfter, func() { _ = l.process.Kill() })
		defer impatience.Stop()
		despair := time.AfterFunc(2*handover+stuckAfter, func() { close(c.closed) })
		defer despair.Stop()
		l.send(&request{Verb: verbQuit})
		select {
		case <-l.over:
		case <-time.After(3*handover + stuckAfter):
			c.log.Warn("the supervisor has been killed and has not ended: its scratch disk may hang")
		}
	}
	c.settings.Cgroups.destroy()
	return c.lock.Close()
}
