package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// A call on a dead filesystem cannot be interrupted. So the agent makes it in a goroutine that it can leave behind.

const (
	// blockedAfter is how long a call on a path may take before people are told of it.
	blockedAfter = 2 * time.Second
	// maxStuck bounds the threads that one owner's jobs can leave behind.
	maxStuck = 128
	// scratchPatience is how long the host's own scratch disk has for what takes a sound one no time.
	scratchPatience = 10 * time.Second
)

// Wait says which path a run is waiting on. The zero value is ready, and nil keeps nothing.
type Wait struct{ last atomic.Pointer[pathCall] }

type pathCall struct {
	path  string
	began time.Time
}

// On notes that a call on a path begins, or with "" that none is under way.
func (w *Wait) On(path string) {
	if w != nil {
		w.last.Store(&pathCall{path, time.Now()})
	}
}

// Blocked returns the path of a call that has taken too long, or "".
func (w *Wait) Blocked() string {
	if w == nil {
		return ""
	}
	if call := w.last.Load(); call != nil && time.Since(call.began) >= blockedAfter {
		return call.path
	}
	return ""
}

// BlockedOn returns the executable, if the job's process has yet to get through it and its interpreter.
func (j *Job) BlockedOn() string {
	if j.Blocked() {
		return j.command.Path
	}
	return ""
}

// stuck counts each owner's calls that were left behind, and have yet to return.
type stuck struct {
	mu     sync.Mutex
	counts map[events.UserName]int
}

func (s *stuck) add(owner events.UserName, n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[events.UserName]int{}
	}
	s.counts[owner] += n
	return s.counts[owner]
}

// errLeftBehind says that work still runs, and will be undone when it returns.
var errLeftBehind = errors.New("it was stopped while it waited for a filesystem")

// refusal is nil unless an owner has left too many calls behind.
func (s *stuck) refusal(owner events.UserName) error {
	if n := s.add(owner, 0); n >= maxStuck {
		return &HoldError{events.Hold{Code: events.HoldCannotStart, Reason: fmt.Sprintf(
			"%d earlier jobs of %s still wait on this host for a filesystem that does not answer", n, owner)}}
	}
	return nil
}

// await returns a refusal, or what work does, or errLeftBehind soon after ctx ends.
func (s *stuck) await(ctx context.Context, owner events.UserName, wait *Wait, work func() error, undo func()) error {
	if err := s.refusal(owner); err != nil {
		return err
	}
	return s.outwait(ctx.Done(), nil, owner, wait, work, undo)
}

// outwait returns what work does, or errLeftBehind soon after either channel is closed.
func (s *stuck) outwait(ended, late <-chan struct{}, owner events.UserName, wait *Wait, work func() error, undo func()) error {
	defer wait.On("")
	done, left := make(chan error), make(chan struct{})
	go func() {
		select {
		case done <- work():
		case <-left:
			undo()
			s.add(owner, -1)
		}
	}()
	select {
	case err := <-done:
		return err
	case <-ended:
	case <-late:
	}
	select {
	case err := <-done:
		return err
	case <-time.After(blockedAfter / 2):
		s.add(owner, 1)
		close(left)
		return errLeftBehind
	}
}

// usesPaths reports whether the steps before a job touch a path of its choosing. Its executable alone is left to the supervisor.
func usesPaths(task *hostapi.Task) bool {
	spec := &task.Spec
	return task.Travels || !filepath.IsAbs(spec.Executable) || cmp.Or(spec.ContainerImage, spec.InitialDir, spec.Input, spec.Output, spec.Error) != ""
}
