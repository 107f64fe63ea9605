package probe

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Apply returns a host's ad with the probes' attributes, which take the place of the config's.
func (s *Set) Apply(name events.HostName, host events.HostAd) events.HostAd {
	s.mu.Lock()
	defer s.mu.Unlock()
	host.Slots = slices.Clone(host.Slots)
	for _, p := range s.probes {
		for _, a := range p.ads {
			everywhere := len(p.Slots) == 0 && len(a.selectors) == 0
			if everywhere {
				host.Attributes = with(host.Attributes, a.attributes)
			}
			for i := range host.Slots {
				slot := &host.Slots[i]
				if !everywhere && (len(p.Slots) == 0 || slices.Contains(p.Slots, i+1)) && a.selects(name, &host, i+1) {
					slot.Attributes = with(slot.Attributes, a.attributes)
				}
			}
		}
	}
	return host
}

func with(attributes, more map[string]events.Expression) map[string]events.Expression {
	all := map[string]events.Expression{}
	maps.Copy(all, attributes)
	overlay(all, more)
	return all
}

// selects reports whether the ad is for a slot, by the first selector that it has.
func (a *ad) selects(name events.HostName, host *events.HostAd, number int) bool {
	slotName := fmt.Sprintf("slot%d@%s", number, name)
	if text, ok := a.selectors["slotmergeconstraint"]; ok {
		slot := new(classad.Ad)
		for name, text := range with(host.Attributes, host.Slots[number-1].Attributes) {
			if expr, err := classad.Parse(string(text)); err == nil {
				slot.Set(name, expr)
			}
		}
		slot.SetValue("SlotID", classad.Int(int64(number)))
		slot.SetValue("Name", classad.String(slotName))
		slot.SetValue("AssignedGPUs", classad.String(strings.Join(host.Slots[number-1].GPUIDs, ",")))
		expr, err := classad.Parse(text)
		return err == nil && expr.Eval(&classad.Env{Target: slot}).IsTrue()
	}
	for _, selector := range []string{"slotname", "name"} {
		if text, ok := a.selectors[selector]; ok {
			return strings.HasPrefix(strings.ToLower(slotName), strings.ToLower(strings.Trim(text, `"`)))
		}
	}
	text, ok := a.selectors["slotid"]
	return !ok || text == strconv.Itoa(number)
}
