package projection

import (
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

const (
	machineAttr = "MachineAttr"
	// These bound what one job keeps of its hosts.
	maxMachineAttrs, maxMachineHistory, maxMachineValue = 32, 100, 1024
)

// machineAttrs returns what job_machine_attrs asks to keep of the slot on which
// an attempt starts, numbered 0, and of those before it.
func (s *State) machineAttrs(j *Job) map[string]events.Expression {
	spec, c := j.Attempt.Spec.Get(), j.Attempt.Nodes[0].Claim
	if len(spec.Attributes) == 0 {
		return nil
	}
	ad := s.partAd(&j.Record, spec)
	list, _ := ad.Eval("JobMachineAttrs").Text()
	if list == "" {
		return nil
	}
	length, given := ad.Eval("JobMachineAttrsHistoryLength").Int()
	if !given {
		length = 1
	}
	env := &classad.Env{My: c.Host.Class.Ad, Target: ad, Now: s.Time}
	if c.Slot != nil {
		env.My = &SlotAd{Slot: c.Slot, Free: c.Resources}
	}
	kept := map[string]events.Expression{}
	names := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for _, name := range names[:min(len(names), maxMachineAttrs)] {
		var text events.Expression
		if strings.EqualFold(name, "Name") {
			text = events.Expression(classad.Quote(string(c.Name())))
		} else if classad.ValidName(name) {
			value := s.Expressions.Parse(events.Expression("MY." + name)).Eval(env)
			text = when(value.Kind() != classad.KindUndefined, events.Expression(value.String()))
		}
		for n := range int(min(length, maxMachineHistory)) {
			numbered := machineAttr + name + strconv.Itoa(n)
			if text != "" && len(text) <= maxMachineValue {
				kept[numbered] = text
			}
			text = j.Setbacks().MachineAttrs[numbered]
		}
	}
	return when(len(kept) > 0, kept)
}

func (ad *JobAd) machineAttr(name classad.Name) *classad.Expr {
	if strings.HasPrefix(string(name), "machineattr") {
		for spelling, text := range ad.record.Setbacks().MachineAttrs {
			if strings.EqualFold(spelling, string(name)) {
				return ad.expressions.Parse(text)
			}
		}
	}
	return nil
}
