package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/internal/config"
)

// settings is the host's config, with the programs that it names looked up.
type settings struct {
	config.Host
	// containers is nil while the agent has no runner of processes.
	containers *execute.Containers
}

func (a *agent) load(ctx context.Context, detected config.Machine) (settings, error) {
	defer time.AfterFunc(patient.Reading/4, func() { a.Logger.Warn(config.ErrHangs.Error()) }).Stop()
	return config.Patiently(ctx, func() (settings, error) {
		host, err := a.Host(detected)
		if err != nil || a.processes == nil {
			return settings{Host: host}, err
		}
		return settings{host, execute.FindContainers(host.Containers)}, nil
	})
}

// loadAtStart outlasts a request to stop, since the jobs of an earlier agent are still to be handed back.
func (a *agent) loadAtStart(ctx context.Context) (settings, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patient.Reading)
	defer cancel()
	return a.load(ctx, a.detected)
}

// rereading is the reading of the config that is under way. The file may be on a
// dead mount, so nothing waits for it. [session.keepAdFresh] owns it, and it outlasts a session.
type rereading struct {
	// done is nil while there is none.
	done   chan loaded
	cancel context.CancelFunc
	// stale says that the file or the machine may have changed since it began.
	stale bool
	// askers are admins' calls.
	askers []chan<- error
}

type loaded struct {
	settings
	err error
}

// reread has the config read again, until the agent stops.
func (a *agent) reread(stop context.Context, askers ...chan<- error) {
	r := &a.rereading
	r.askers = append(r.askers, askers...)
	if r.stale = r.done != nil; r.stale {
		r.cancel()
		return
	}
	ctx, cancel := context.WithCancel(stop)
	done, detected := make(chan loaded, 1), a.detected
	r.done, r.cancel = done, cancel
	go func() {
		defer cancel()
		read, err := a.load(ctx, detected)
		done <- loaded{read, err}
	}()
}

// takeConfig puts what was read in force, if it is good and still current.
func (s *session) takeConfig(stop context.Context, read *loaded) {
	r := &s.rereading
	if r.done = nil; r.stale {
		s.reread(stop)
		return
	}
	if read.err == nil {
		s.applyConfig(read.settings)
	} else {
		s.Logger.Error("the old config stays in force", "error", read.err)
	}
	for _, asker := range r.askers {
		asker <- read.err
	}
	r.askers = nil
}

func (s *session) applyConfig(host settings) {
	if s.processes != nil && host.Execute != s.executeDir {
		s.Logger.Warn("a change of EXECUTE takes effect when the agent starts again")
	}
	s.probes.Configure(host.Probes)
	s.applyProbes(host)
	s.Logger.Info("read the config again")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note.Disk, s.note.GPUs = s.detected.Disk, s.detected.GPUs
	s.noteGPUs()
	s.readvertise()
}

// reloadFor answers an admin's call once the config is in force.
func (s *session) reloadFor(ctx context.Context, t *tunnel) error {
	result := make(chan error, 1)
	select {
	case s.reloads <- result:
	case <-ctx.Done():
		return ctx.Err()
	}
	var err error
	select {
	case err = <-result:
	case <-time.After(patient.Reading):
		err = config.ErrHangs
	case <-ctx.Done():
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("the old config stays in force: %w", err)
	}
	return t.accept()
}
