package agent

import (
	"context"
	"time"

	"github.com/roost-sched/roost/services/agent/internal/slotpolicy"
)

// setup is the configuration in force.
type setup struct {
	*slotpolicy.Slots
	// replaced is closed when a reload has brought another.
	replaced chan struct{}
}

// configure loads the configuration, and puts it in force if it is good.
func (a *agent) configure() error {
	host, err := a.Host(a.detected)
	if err != nil {
		return err
	}
	if a.processes != nil && host.Execute != a.executeDir {
		a.Logger.Warn("a change of EXECUTE takes effect when the agent starts again")
	}
	next := &setup{slotpolicy.New(a.Name, host, a.platform, &a.gauges), make(chan struct{})}
	if old := a.setup.Swap(next); old != nil {
		close(old.replaced)
	}
	return nil
}

func (s *session) reconfigure() {
	if err := s.configure(); err != nil {
		s.Logger.Error("the old config stays in force", "error", err)
		return
	}
	s.Logger.Info("read the config again")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note.GPUs = s.detected.GPUs
	s.readvertise()
}

// keepAdFresh has the host advertised again after a reload, and when START changes its mind.
func (s *session) keepAdFresh(ctx context.Context) {
	for {
		setup := s.setup.Load()
		var tick <-chan time.Time
		if setup.Gauged() {
			tick = time.After(setup.Interval())
		}
		select {
		case <-ctx.Done():
			return
		case <-s.Reload:
			s.reconfigure()
		case found := <-s.foundGPUs:
			if s.takeGPUs(found) {
				s.reconfigure()
			}
		case now := <-tick:
			verdict := setup.Verdict(now)
			s.mu.Lock()
			if verdict != s.verdict {
				s.readvertise()
			}
			s.mu.Unlock()
		}
	}
}
