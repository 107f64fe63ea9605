package view

import (
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// slotAttribute is one that queries see beside, or in place of, those that matching does.
type slotAttribute struct {
	name string
	// get gives undefined to leave the name to the host's own ad.
	get func(*Slot) classad.Value
}

var (
	slotAttributes       = slices.Concat(stateAttributes(), claimAttributes(), loadAttributes())
	slotAttributesByName = func() map[classad.Name]slotAttribute {
		byName := map[classad.Name]slotAttribute{}
		for _, a := range slotAttributes {
			byName[classad.Fold(a.name)] = a
		}
		return byName
	}()
)

func stateAttributes() []slotAttribute {
	since := func(s *Slot) classad.Value { return classad.Int(s.Since.Unix()) }
	return []slotAttribute{
		{"Name", func(s *Slot) classad.Value { return classad.String(string(s.Name)) }},
		{"State", func(s *Slot) classad.Value { return classad.String(string(s.State)) }},
		{"Activity", func(s *Slot) classad.Value { return classad.String(string(s.Activity)) }},
		{"SlotType", func(s *Slot) classad.Value {
			return classad.String(strings.ToUpper(string(s.Type[:1])) + string(s.Type[1:]))
		}},
		{"PartitionableSlot", func(s *Slot) classad.Value { return classad.Bool(s.Type == api.Partitionable) }},
		{"DynamicSlot", func(s *Slot) classad.Value { return classad.Bool(s.Type == api.Dynamic) }},
		{"EnteredCurrentState", since},
		{"EnteredCurrentActivity", since},
		{"MyCurrentTime", func(s *Slot) classad.Value { return classad.Int(s.now.Unix()) }},
		{"SlotBrokenReason", func(s *Slot) classad.Value { return only(s.State == api.Unhealthy, classad.String(s.Detail)) }},
		{"Draining", func(s *Slot) classad.Value { return only(s.of.Host.Drained, classad.Bool(true)) }},
		{"NumDynamicSlots", func(s *Slot) classad.Value { return only(s.Type == api.Partitionable, classad.Int(int64(s.pieces))) }},
	}
}

func claimAttributes() []slotAttribute {
	held := func(name string, get func(*Slot) string) slotAttribute {
		return slotAttribute{name, func(s *Slot) classad.Value {
			if s.claim == nil {
				return classad.Undefined()
			}
			return only(get(s) != "", classad.String(get(s)))
		}}
	}
	owner := func(s *Slot) string { return string(s.Owner) + "@roost" }
	group := func(s *Slot) string { return string(s.claim.spec.Get().AccountingGroup) }
	return []slotAttribute{
		held("JobId", func(s *Slot) string { return s.Job.String() }),
		held("RemoteOwner", owner),
		held("RemoteUser", owner),
		held("RemoteGroup", group),
		held("ClientMachine", func(s *Slot) string { return s.claim.spec.Get().SubmitHost }),
		{"JobStart", func(s *Slot) classad.Value {
			if s.claim == nil || s.claim.started.IsZero() {
				return classad.Undefined()
			}
			return classad.Int(s.claim.started.Unix())
		}},
	}
}

func loadAttributes() []slotAttribute {
	measured := func(name string, get func(*hostapi.Load) classad.Value) slotAttribute {
		return slotAttribute{name, func(s *Slot) classad.Value {
			if s.load == nil {
				return classad.Undefined()
			}
			return get(s.load)
		}}
	}
	total := func(l *hostapi.Load) classad.Value { return classad.Real(math.Round(100*l.Total) / 100) }
	jobs := func(l *hostapi.Load) classad.Value { return classad.Real(math.Round(100*l.Jobs) / 100) }
	return []slotAttribute{
		measured("LoadAvg", total),
		measured("TotalLoadAvg", total),
		measured("CondorLoadAvg", jobs),
		measured("TotalCondorLoadAvg", jobs),
		measured("KeyboardIdle", func(l *hostapi.Load) classad.Value { return classad.Int(int64(l.KeyboardIdle)) }),
		measured("ConsoleIdle", func(l *hostapi.Load) classad.Value { return classad.Int(int64(l.ConsoleIdle)) }),
	}
}

func only(ok bool, value classad.Value) classad.Value {
	if ok {
		return value
	}
	return classad.Undefined()
}

// Lookup implements [classad.Scope].
func (s *Slot) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	if own, ok := slotAttributesByName[name]; ok {
		if value := own.get(s); value.Kind() != classad.KindUndefined {
			return value, nil, true
		}
	}
	if resource, ok := strings.CutPrefix(string(name), "assigned"); ok {
		if ids := s.devices()[events.ResourceName(resource)]; len(ids) > 0 {
			return classad.String(strings.Join(ids, ",")), nil, true
		}
	}
	if value, expr, ok := s.lookupGPUs(name); ok {
		return value, expr, true
	}
	ad := projection.SlotAd{Slot: s.of, Free: s.amounts}
	return ad.Lookup(name)
}

func (s *Slot) devices() events.Devices {
	if s.claim != nil {
		return s.claim.devices
	}
	return s.of.Devices()
}

// Texts returns the whole ad as it goes on the wire.
func (s *Slot) Texts() map[string]events.Expression {
	var ad classad.Ad
	for name, expr := range s.of.Class.Ad.All() {
		ad.Set(name, expr)
	}
	names := s.of.Attributes()
	for resource := range s.devices() {
		names = append(names, "Assigned"+resource.Row().Attribute)
	}
	for _, own := range slotAttributes {
		names = append(names, own.name)
	}
	for _, name := range names {
		if value, expr, ok := s.Lookup(classad.Fold(name)); ok && expr == nil {
			ad.SetValue(name, value)
		}
	}
	s.addGPUs(&ad)
	return projection.Texts(&ad)
}
