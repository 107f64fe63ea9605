package agent

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/probe"
)

const (
	// firstOutput is how long the host waits for its probes before it joins without their attributes.
	firstOutput = 5 * time.Second
	// Each new ad is an event. So after a burst, one in which only numbers have changed waits for its turn.
	publishGap, numbersGap, numbersBurst = time.Second, 30 * time.Second, 10
)

// probes is the session's STARTD_CRON programs. [session.keepAdFresh] owns it once the host has joined.
type probes struct {
	*probe.Set
	// ad has their latest attributes, and published those that the pool was last sent.
	ad, published events.HostAd
	// due fires when it is time to send ad. Past publications are paid off at paid.
	due        <-chan time.Time
	last, paid time.Time
}

// startProbes returns once the ad has their first attributes, so that START can rely on them.
func (s *session) startProbes(ctx context.Context) (stop func()) {
	host := s.setup.Load().host
	s.probes.Set = probe.NewSet(s.Logger)
	if len(host.Probes) > 0 {
		s.probes.Configure(host.Probes)
		ctx, cancel := context.WithTimeout(ctx, firstOutput)
		defer cancel()
		s.probes.Await(ctx)
		s.applyProbes(host)
	}
	s.probes.published = s.probes.ad
	return s.probes.Close
}

func (s *session) applyProbes(host settings) {
	s.probes.ad = s.probes.Apply(s.Name, host.Ad)
	s.install(host, s.probes.ad)
}

// takeProbes puts new attributes in force on the host at once, and sets the time to tell the pool.
func (s *session) takeProbes() {
	p := &s.probes
	s.applyProbes(s.setup.Load().host)
	at := p.last.Add(publishGap)
	if turn := p.paid.Add(-numbersBurst * numbersGap); turn.After(at) && sameButForNumbers(&p.ad, &p.published) {
		at = turn
	}
	p.due = time.After(time.Until(at))
}

func (s *session) publishProbes() {
	p, now := &s.probes, time.Now()
	if p.paid.Before(now) {
		p.paid = now
	}
	// The cap keeps a spell of other changes from being paid for long after.
	p.paid = now.Add(min(p.paid.Sub(now), numbersBurst*numbersGap) + numbersGap)
	p.published, p.last = p.ad, now
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readvertise()
}

func sameButForNumbers(a, b *events.HostAd) bool {
	isNumber := func(text events.Expression) bool {
		_, err := strconv.ParseFloat(string(text), 64)
		return err == nil
	}
	same := func(a, b map[string]events.Expression) bool {
		return maps.EqualFunc(a, b, func(a, b events.Expression) bool { return a == b || isNumber(a) && isNumber(b) })
	}
	return same(a.Attributes, b.Attributes) && slices.EqualFunc(a.Slots, b.Slots, func(a, b events.SlotAd) bool { return same(a.Attributes, b.Attributes) })
}
