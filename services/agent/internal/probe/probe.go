// Package probe runs a host's STARTD_CRON programs, and keeps the attributes that they print.
package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/spawn"
)

const (
	// leastPause keeps a probe that ends at once from spinning.
	leastPause = time.Second
	// A run that outlasts ten of its periods, and hungAfter, is taken to hang.
	hungAfter   = time.Minute
	hungPeriods = 10
)

// Set runs some probes. One goroutine calls Configure and Close.
type Set struct {
	// Changed has a value when [Set.Apply] may give something new.
	Changed chan struct{}

	log     *slog.Logger
	running sync.WaitGroup

	mu     sync.Mutex
	probes []*probe
}

type probe struct {
	config.Probe
	set  *Set
	stop context.CancelFunc
	// reported is closed once it has first printed an ad or ended.
	reported chan struct{}
	report   func()
	// ads is guarded by the set's lock.
	ads []ad
	// complaint is the last one that was logged.
	complaint string
}

// NewSet returns one without probes.
func NewSet(log *slog.Logger) *Set { return &Set{log: log, Changed: make(chan struct{}, 1)} }

// Configure starts the probes that are new or changed, and stops those that are
// gone. One that changes keeps its attributes until it prints others.
func (s *Set) Configure(wanted []config.Probe) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.probes
	s.probes = nil
	for _, c := range wanted {
		p := &probe{Probe: c, set: s, reported: make(chan struct{})}
		if i := slices.IndexFunc(old, func(o *probe) bool { return o.Name == c.Name }); i >= 0 {
			if p.ads = old[i].ads; reflect.DeepEqual(old[i].Probe, c) && (c.Mode != config.OneShot || !c.Rerun) {
				s.probes, old = append(s.probes, old[i]), slices.Concat(old[:i], old[i+1:])
				continue
			}
		}
		var ctx context.Context
		ctx, p.stop = context.WithCancel(context.Background())
		p.report = sync.OnceFunc(func() { close(p.reported) })
		s.probes = append(s.probes, p)
		s.running.Go(func() { p.loop(ctx) })
	}
	for _, p := range old {
		p.stop()
	}
}

// Await returns once every probe has printed an ad or ended, or ctx has.
func (s *Set) Await(ctx context.Context) {
	s.mu.Lock()
	probes := s.probes
	s.mu.Unlock()
	for _, p := range probes {
		select {
		case <-p.reported:
		case <-ctx.Done():
		}
	}
}

// Close kills the probes, and waits for them.
func (s *Set) Close() {
	s.Configure(nil)
	s.running.Wait()
}

func (p *probe) loop(ctx context.Context) {
	for {
		began := time.Now()
		err := p.run(ctx)
		if p.report(); ctx.Err() != nil {
			return
		}
		p.complain(err)
		pause := max(p.Period, leastPause)
		switch p.Mode {
		case config.OneShot:
			return
		case config.Periodic:
			pause -= time.Since(began)
		case config.WaitForExit:
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (p *probe) complain(err error) {
	if err == nil {
		p.complaint = ""
	} else if err.Error() != p.complaint {
		p.complaint = err.Error()
		p.set.log.Warn("a probe failed", "probe", p.Name, "error", err)
	}
}

// run withdraws the attributes of earlier runs if this one gives none: a host
// must not go on passing for sound because its check no longer works.
func (p *probe) run(stop context.Context) error {
	ctx, cancel := stop, func() {}
	if p.Mode == config.Periodic {
		limit := max(hungPeriods*p.Period, hungAfter)
		if p.Kill {
			limit = max(p.Period, leastPause)
		}
		ctx, cancel = context.WithTimeoutCause(stop, limit, fmt.Errorf("it was killed after %s", limit))
	}
	defer cancel()
	out, problems := &output{probe: p}, new(head)
	// The agent's own environment may have its token.
	env := append([]string{"PATH=" + os.Getenv("PATH"), "STARTD_CRON_NAME=" + p.Name}, p.Env...)
	cmd := spawn.Command(ctx, p.Dir, env, p.Executable, p.Args...)
	cmd.Stdout, cmd.Stderr = out, problems
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := spawn.Run(ctx, cmd)
	if stop.Err() != nil {
		return nil
	}
	unread := out.end(ctx.Err() == nil)
	if said := problems.text(); err != nil && len(said) > 0 {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return errors.Join(err, unread)
}

// head keeps the start of what is written.
type head struct {
	mu   sync.Mutex
	kept []byte
}

func (h *head) Write(p []byte) (int, error) {
	const most = 500
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept = append(h.kept, p[:min(len(p), most-len(h.kept))]...)
	return len(p), nil
}

func (h *head) text() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return string(bytes.TrimSpace(h.kept))
}
