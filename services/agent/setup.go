package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/slotpolicy"
	"github.com/roost-sched/roost/services/internal/config"
)

// setup is the configuration in force.
type setup struct {
	*slotpolicy.Slots
	// host is without the attributes of probes.
	host config.Host
	confinement
	// replaced is closed when a reload has brought another.
	replaced chan struct{}
}

// configure loads the configuration, and puts it in force if it is good.
func (a *agent) configure() error {
	host, err := a.load()
	if err == nil {
		a.install(host, host.Ad)
	}
	return err
}

func (a *agent) load() (config.Host, error) {
	host, err := a.Host(a.detected)
	if err != nil {
		return host, err
	}
	if a.processes != nil && host.Execute != a.executeDir {
		a.Logger.Warn("a change of EXECUTE takes effect when the agent starts again")
	}
	return host, nil
}

func (a *agent) install(host config.Host, ad events.HostAd) {
	probed := host
	probed.Ad = ad
	if a.processes != nil {
		probed.Ad.Account = account.Own()
	}
	confinement := a.planConfinement(&probed)
	next := &setup{slotpolicy.New(a.Name, probed, withShells(&host, a.withContainers(&host)), &a.gauges), host, confinement, make(chan struct{})}
	if old := a.setup.Swap(next); old != nil {
		close(old.replaced)
	}
}

func (s *session) reconfigure() {
	if err := s.readConfig(); err != nil {
		s.Logger.Error("the old config stays in force", "error", err)
	}
}

// reloadFor answers an admin's call once the config is in force.
func (s *session) reloadFor(ctx context.Context, t *tunnel) error {
	result := make(chan error, 1)
	select {
	case s.reloads <- result:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := <-result; err != nil {
		return fmt.Errorf("the old config stays in force: %w", err)
	}
	return t.accept()
}

func (s *session) readConfig() error {
	host, err := s.load()
	if err != nil {
		return err
	}
	s.probes.Configure(host.Probes)
	s.applyProbes(host)
	s.Logger.Info("read the config again")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note.Disk, s.note.GPUs = s.detected.Disk, s.detected.GPUs
	s.noteGPUs()
	s.readvertise()
	return nil
}

// keepAdFresh has the host advertised again after a reload, when a probe has news, and when START changes its mind.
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
		case <-s.runtimeNews:
			s.reconfigure()
		case free := <-s.freeDisk:
			// The disk may have been full when the slots were sized. A small gain is not worth an event.
			if free > s.detected.Disk+s.detected.Disk/4 {
				s.detected.Disk = free
				s.reconfigure()
			}
		case result := <-s.reloads:
			result <- s.readConfig()
		case <-s.probes.Changed:
			s.takeProbes()
		case <-s.probes.due:
			s.publishProbes()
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
