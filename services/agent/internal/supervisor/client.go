package supervisor

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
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
	// LockFile is held for as long as a supervisor lives.
	LockFile string
	// Scratch is a directory that the supervisor removes when the agent is gone.
	Scratch string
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
}

// link is one supervisor process.
type link struct {
	process *exec.Cmd
	conn    *net.UnixConn
	// over is closed when it and all its processes are dead.
	over chan struct{}

	sending sync.Mutex
	sender  *sender

	mu       sync.Mutex
	families map[familyID]*Family // nil once it has died
}

// Open returns once every process of the agent's earlier sessions is dead.
func Open(ctx context.Context, options Options) (*Client, error) {
	lock, err := os.OpenFile(options.LockFile, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	c := &Client{lock: lock, log: options.Logger, settings: settings{Brand: brandOf(options.Identity), Scratch: options.Scratch}}
	locked := func() bool { return unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }
	patience, cancel := context.WithTimeout(ctx, handover)
	defer cancel()
	_ = await(patience.Done(), locked) // the sweep ends one that hangs
	if !options.NoCgroups {
		c.settings.Cgroups = findCgroupRoot(c.settings.Brand.String())
	}
	if !await(ctx.Done(), func() bool { return c.sweep() && locked() }) {
		return nil, errors.Join(fmt.Errorf("the processes of earlier jobs do not die: %w", ctx.Err()), lock.Close())
	}
	c.settings.Cgroups = c.settings.Cgroups.create()
	c.closed = make(chan struct{})
	return c, nil
}

// sweep kills the agent's processes without a supervisor's help, and reports
// whether there were none.
func (c *Client) sweep() bool {
	c.settings.Cgroups.kill()
	return c.settings.Brand.sweep() && !c.settings.Cgroups.populated()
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
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("starting the supervisor: %w", err)
	}
	theirs := os.NewFile(uintptr(pair[1]), "agent")
	defer theirs.Close()
	conn, err := unixConn(os.NewFile(uintptr(pair[0]), "supervisor"))
	if err != nil {
		return fmt.Errorf("starting the supervisor: %w", err)
	}
	process := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{programName}, Env: []string{"GOMAXPROCS=1"}, Dir: "/",
		Stderr: os.Stderr, ExtraFiles: []*os.File{theirs, c.lock},
		// A signal to the agent's process group must leave it to clean up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		return errors.Join(fmt.Errorf("starting the supervisor: %w", err), conn.Close())
	}
	l := &link{process: process, conn: conn, over: make(chan struct{}), sender: newSender(conn), families: map[familyID]*Family{}}
	_ = l.sender.encoder.Encode(c.settings) // as in send
	l.send(&request{Verb: verbRenew, Deadline: c.deadline})
	c.link = l
	go c.listen(l)
	return nil
}

func (l *link) dead() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.families == nil
}

// send kills a supervisor that it cannot reach, which ends its families.
func (l *link) send(r *request, files ...int) {
	l.sending.Lock()
	defer l.sending.Unlock()
	if err := l.sender.send(r, files); err != nil {
		_ = l.process.Process.Kill()
	}
}

func (c *Client) listen(l *link) {
	defer close(l.over)
	for decoder := gob.NewDecoder(l.conn); ; {
		var batch []notice
		if decoder.Decode(&batch) != nil {
			break
		}
		l.deliver(batch)
	}
	l.mu.Lock()
	left := l.families
	l.families = nil
	l.mu.Unlock()
	_ = l.conn.Close()
	if err := l.process.Wait(); err != nil {
		c.log.Error("the supervisor died, so its jobs are killed", "error", err, "jobs", len(left))
		await(c.closed, c.sweep) // if it gives up, the next session goes on
	}
	for _, f := range left {
		f.take(&notice{Gone: true, Fate: Abandoned, Usage: f.Usage()})
	}
}

func (l *link) deliver(batch []notice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range batch {
		n := &batch[i]
		if f := l.families[n.Family]; f != nil {
			f.take(n)
		}
		if n.Gone {
			delete(l.families, n.Family)
		}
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
		_ = c.link.process.Process.Kill()
	}
}

// Start founds a family with its first process, whose descriptors are copies of
// the files. Unless it lingers, the family ends with the last process that was started.
func (c *Client) Start(command Command, files []*os.File, limits Limits, lingers bool) (*Family, error) {
	c.mu.Lock()
	err := c.connect()
	c.families++
	f := &Family{link: c.link, id: c.families, gone: make(chan struct{}), processes: map[processID]*Process{}}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	f.link.mu.Lock()
	if f.link.families == nil {
		f.take(&notice{Gone: true, Fate: Abandoned})
	} else {
		f.link.families[f.id] = f
	}
	f.link.mu.Unlock()
	f.first = f.start(&request{Verb: verbFound, Command: command, Limits: limits, Lingers: lingers}, files)
	return f, nil
}

// Close kills whatever still runs, and ends the supervisor.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backstop != nil {
		c.backstop.Stop()
	}
	if l := c.link; l != nil {
		_ = l.conn.CloseWrite()
		impatience := time.AfterFunc(handover, func() { _ = l.process.Process.Kill() })
		defer impatience.Stop()
		despair := time.AfterFunc(2*handover, func() { close(c.closed) })
		defer despair.Stop()
		<-l.over
	}
	c.settings.Cgroups.destroy()
	return c.lock.Close()
}
