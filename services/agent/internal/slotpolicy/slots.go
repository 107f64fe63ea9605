// Package slotpolicy is the host's side of the policy: what it advertises,
// which offers it takes, and when it suspends, evicts or holds a running job.
// It decides from the time and the figures that it is given, and acts on nothing.
package slotpolicy

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Slots is one configuration of a host. It does not change, so a reload makes another.
type Slots struct {
	host   config.Host
	gauges *Gauges
	// ads has each slot's fixed attributes.
	ads []layers
	// own has the host's, for local jobs.
	own layers
	// texts has the same as text, by the slot's number. Number 0 is the host's, for local jobs.
	texts []func() string
	// gauged lists the gauges that the scheduler's expressions read.
	gauged []classad.Name
}

// New prepares a host's policy. The platform's attributes give way to those of the config.
func New(name events.HostName, host config.Host, platform map[string]events.Expression, gauges *Gauges) *Slots {
	host.Ad.Attributes = merged(host.Ad.Attributes, platform)
	host.Ad.Slots = slices.Clone(host.Ad.Slots)
	s := &Slots{host: host, gauges: gauges}
	// The pool sends only those attributes of a job that the host's ad names.
	s.host.Ad.Attributes = merged(host.Ad.Attributes, varying(host.Policy))
	shared, totals := parseAd(s.host.Ad.Attributes), totalsOf(name, &host.Ad)
	s.own, s.texts = layers{shared, totals}, append(s.texts, fixedText(totals, shared))
	if len(host.Ad.Slots) == 0 {
		s.noteGauges(s.own, "start", map[classad.Name]bool{})
	}
	for i := range host.Ad.Slots {
		slot := &host.Ad.Slots[i]
		if host.SlotPolicies[i] != host.Policy {
			slot.Attributes = merged(slot.Attributes, varying(host.SlotPolicies[i]))
		}
		own := parseAd(slot.Attributes)
		own.SetValue("SlotID", classad.Int(int64(i+1)))
		ad := layers{own, shared, totals}
		s.ads, s.texts = append(s.ads, ad), append(s.texts, fixedText(totals, shared, own))
		seen := map[classad.Name]bool{}
		for _, root := range []classad.Name{"start", "rank", "maxjobretirementtime"} {
			s.noteGauges(ad, root, seen)
		}
	}
	return s
}

// merged adds the defaults whose names, in any letter case, the attributes lack.
func merged(attributes, defaults map[string]events.Expression) map[string]events.Expression {
	all := maps.Clone(defaults)
	for name, text := range attributes {
		maps.DeleteFunc(all, func(other string, _ events.Expression) bool { return strings.EqualFold(name, other) })
		all[name] = text
	}
	return all
}

func varying(p config.Policy) map[string]events.Expression {
	attributes := map[string]events.Expression{}
	for name, expr := range map[string]*classad.Expr{
		"SUSPEND": p.Suspend, "CONTINUE": p.Continue, "PREEMPT": p.Preempt, "KILL": p.Kill,
		"WANT_SUSPEND": p.WantSuspend, "WANT_VACATE": p.WantVacate, "WANT_HOLD": p.WantHold,
		"WANT_HOLD_REASON": p.WantHoldReason, "WANT_HOLD_SUBCODE": p.WantHoldSubcode, "MachineMaxVacateTime": p.MachineMaxVacateTime,
	} {
		if _, constant := expr.Constant(); !constant {
			attributes[name] = events.Expression(expr.String())
		}
	}
	return attributes
}

// parseAd reads attributes that the config or the pool has already checked.
func parseAd(attributes map[string]events.Expression) *classad.Ad {
	ad := new(classad.Ad)
	for name, text := range attributes {
		if expr, err := classad.Parse(string(text)); err == nil {
			ad.Set(name, expr)
		}
	}
	return ad
}

func totalsOf(name events.HostName, host *events.HostAd) *classad.Ad {
	var total events.Resources
	for _, slot := range host.Slots {
		total = total.Plus(slot.Resources)
	}
	ad := new(classad.Ad)
	setResources(ad, "Total", total)
	ad.SetValue("TotalSlots", classad.Int(int64(len(host.Slots))))
	ad.SetValue("Machine", classad.String(string(name)))
	ad.SetValue("FileSystemDomain", classad.String(host.FilesystemDomain))
	return ad
}

func setResources(ad *classad.Ad, prefix string, r events.Resources) {
	for name, amount := range r.All() {
		ad.SetValue(prefix+name.Row().Attribute, classad.Int(amount))
	}
}

func (s *Slots) noteGauges(ad layers, name classad.Name, seen map[classad.Name]bool) {
	if seen[name] {
		return
	}
	seen[name] = true
	_, expr, defined := ad.Lookup(name)
	if !defined && isGauge(name) && !slices.Contains(s.gauged, name) {
		s.gauged = append(s.gauged, name)
	}
	if expr != nil {
		for _, reference := range expr.References() {
			s.noteGauges(ad, reference.Name, seen)
		}
	}
}

// Interval is how often a policy that is not constant is evaluated.
func (s *Slots) Interval() time.Duration { return s.host.PollingInterval }

// Gauged reports whether the ad holds figures that go out of date.
func (s *Slots) Gauged() bool { return len(s.gauged) > 0 }

// Advertise returns the host's ad, with the gauges that the scheduler needs.
func (s *Slots) Advertise(now time.Time) events.HostAd {
	ad := s.host.Ad
	if s.Gauged() {
		ad.Attributes = maps.Clone(ad.Attributes)
		for name, expr := range s.gauges.at(now).All() {
			if slices.Contains(s.gauged, classad.Fold(name)) {
				ad.Attributes[name] = events.Expression(expr.String())
			}
		}
	}
	return ad
}

// Verdict is what each slot's START says without a job. The ad is out of date once it changes.
func (s *Slots) Verdict(now time.Time) string {
	if !s.Gauged() {
		return ""
	}
	var verdict strings.Builder
	for _, ad := range s.ads {
		verdict.WriteString(s.start(ad, nil, now).String())
	}
	if len(s.ads) == 0 {
		return s.start(s.own, nil, now).String()
	}
	return verdict.String()
}

func (s *Slots) start(ad layers, job *classad.Ad, now time.Time) classad.Value {
	value, expr, _ := ad.Lookup("start")
	if expr == nil {
		return value
	}
	return expr.Eval(&classad.Env{My: layers{ad, reading{s.gauges, now}}, Target: job, Now: now})
}

// Refusal says why the host does not take a task, or is empty if it does. START
// must be plainly false: it may read attributes that the scheduler alone knows.
func (s *Slots) Refusal(task *hostapi.Task, now time.Time) string {
	if task.Slot > len(s.ads) {
		return "the host no longer has slot" + strconv.Itoa(task.Slot)
	}
	if task.Slot == 0 {
		return ""
	}
	ad := s.ads[task.Slot-1]
	if _, expr, _ := ad.Lookup("start"); expr != nil && !s.Gauged() {
		return "" // The scheduler has seen all that the host knows.
	}
	if verdict, ok := s.start(ad, parseAd(task.Ad), now).Bool(); ok && !verdict {
		return "START is false on " + string(task.SlotName)
	}
	return ""
}
