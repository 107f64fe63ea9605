package agent

import (
	"context"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/slotpolicy"
)

// setup is the configuration in force.
type setup struct {
	*slotpolicy.Slots
	// host is without the attributes of probes.
	host settings
	confinement
	// replaced is closed when a reload has brought another.
	replaced chan struct{}
}

// configure loads the configuration, and puts it in force if it is good.
func (a *agent) configure(ctx context.Context) error {
	host, err := a.loadAtStart(ctx)
	if err == nil {
		a.install(host, host.Ad)
	}
	return err
}

func (a *agent) install(host settings, ad events.HostAd) {
	probed := host.Host
	probed.Ad = ad
	if a.processes != nil {
		probed.Ad.Account = account.Own()
	}
	confinement := a.planConfinement(&probed)
	next := &setup{slotpolicy.New(a.Name, probed, withShells(&host.Host, a.withContainers(host.containers)), &a.gauges), host, confinement, make(chan struct{})}
	if old := a.setup.Swap(next); old != nil {
		close(old.replaced)
	}
}

// keepAdFresh has the host advertised again after a reload, when a probe has news, and when START changes its mind.
func (s *session) keepAdFresh(stop, ctx context.Context) {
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
			s.reread(stop)
		case read := <-s.rereading.done:
			s.takeConfig(stop, &read)
		case <-s.runtimeNews:
			s.applyProbes(setup.host)
			s.mu.Lock()
			s.readvertise()
			s.mu.Unlock()
			s.reread(stop) // Another runtime may have taken its place.
		case free := <-s.freeDisk:
			// The disk may have been full when the slots were sized. A small gain is not worth an event.
			if free > s.detected.Disk+s.detected.Disk/4 {
				s.detected.Disk = free
				s.reread(stop)
			}
		case result := <-s.reloads:
			s.reread(stop, result)
		case <-s.probes.Changed:
			s.takeProbes()
		case <-s.probes.due:
			s.publishProbes()
		case found := <-s.foundGPUs:
			if s.takeGPUs(found) {
				s.reread(stop)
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
