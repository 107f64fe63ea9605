package execute

import (
	"context"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// A program that does nothing but take checkpoints is slowed down, since each is an event.
const (
	restartBurst = 20
	restartEvery = time.Second
)

// stoppingKey is that of the note which keeps the next agent from starting a stopped job again.
const stoppingKey = "stopping"

// restarts is the processes of a job that takes checkpoints. Each time that its
// program exits with the code, the checkpoint is stored and the program starts
// again. To the rest of the agent they are one family, which ends with the last.
type restarts struct {
	code int
	// save stores a checkpoint, and start starts the program again after what has been used.
	save  func(context.Context) error
	start func(context.Context, events.Usage) (driver.Processes, error)

	exited, gone chan struct{}
	// cancel gives up a checkpoint that is being stored, and stop only the start after it.
	cancel, stop context.CancelFunc
	// failure is why the job could not go on. It is set before exited is closed.
	failure error

	// starting is held while the program starts again, which can ask for something before its start is known here.
	starting sync.Mutex

	mu       sync.Mutex
	current  driver.Processes
	earlier  events.Usage
	measured supervisor.Instant
	notes    map[string][]byte
	// ending, if set, is how the job was told to end, and still says that it is suspended. Both hold for a start that is under way.
	ending func(driver.Processes)
	still  bool
}

// follow goes on from the first processes, until the last are gone.
func (r *restarts) follow(stopped bool) {
	r.exited, r.gone = make(chan struct{}), make(chan struct{})
	saving, cancel := context.WithCancel(context.Background())
	starting, stop := context.WithCancel(saving)
	if r.cancel, r.stop = cancel, stop; stopped {
		stop()
	}
	go func() {
		defer cancel()
		for pace := rate.NewLimiter(rate.Every(restartEvery), restartBurst); r.tookCheckpoint(); {
			err := r.save(saving)
			if err == nil {
				err = pace.Wait(starting)
			}
			if err == nil {
				err = r.restart(starting)
			}
			if starting.Err() == nil {
				r.failure = err
			}
			if err != nil {
				break
			}
		}
		close(r.exited)
		<-r.now().Gone()
		close(r.gone)
	}()
}

// tookCheckpoint waits for the program's end. After a checkpoint it waits for all that could still write to its files.
func (r *restarts) tookCheckpoint() bool {
	current := r.now()
	if exit, err := current.First().Wait(); err != nil || exit != (events.Exit{Code: r.code}) {
		return false
	}
	<-current.Gone()
	return current.Fate() == supervisor.Finished
}

func (r *restarts) restart(ctx context.Context) error {
	r.starting.Lock()
	defer r.starting.Unlock()
	used := r.Usage()
	// An agent that ends just here leaves no family, and the next starts the run from its checkpoint.
	r.now().Forget()
	next, err := r.start(ctx, used)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current, r.earlier, r.measured = next, used, supervisor.Now()
	for key, note := range r.notes {
		next.Note(key, note)
	}
	if r.ending != nil {
		r.ending(next)
	} else if r.still {
		next.SignalAll(syscall.SIGSTOP)
	}
	return nil
}

func (r *restarts) now() driver.Processes {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}

func (r *restarts) end(how func(driver.Processes)) {
	r.stop()
	r.Note(stoppingKey, []byte("true"))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ending = how
	how(r.current)
}

// Stop lets a checkpoint be stored that the program takes on its way out.
func (r *restarts) Stop(signal syscall.Signal) { r.end(func(p driver.Processes) { p.Stop(signal) }) }

func (r *restarts) Kill() {
	r.cancel()
	r.end(driver.Processes.Kill)
}

func (r *restarts) SignalAll(signal syscall.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.still = signal == syscall.SIGSTOP
	r.current.SignalAll(signal)
}

func (r *restarts) Note(key string, note []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes[key] = note
	r.current.Note(key, note)
}

func (r *restarts) Usage() events.Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.earlier.Plus(r.current.Usage())
}

func (r *restarts) Measured() supervisor.Instant {
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(r.measured, r.current.Measured())
}

func (r *restarts) Call(ctx context.Context, call *supervisor.Call) supervisor.Answer {
	return r.now().Call(ctx, call)
}

func (r *restarts) Holds(ctx context.Context, pid int) bool {
	r.starting.Lock()
	current := r.now()
	r.starting.Unlock()
	return current.Holds(ctx, pid)
}

func (r *restarts) First() *supervisor.Process { return r.now().First() }
func (r *restarts) Blocked() bool              { return r.now().Blocked() }
func (r *restarts) Drain()                     { r.now().Drain() }
func (r *restarts) Gone() <-chan struct{}      { return r.gone }
func (r *restarts) Fate() supervisor.Fate      { return r.now().Fate() }
func (r *restarts) Forget()                    { r.now().Forget() }
