package slotpolicy

import (
	"strings"
	"sync"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/gpuad"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// MachineAd returns the ad of the slot that a task has claimed, an attribute to a line.
func (s *Slots) MachineAd(task *hostapi.Task) string {
	claim := make([]byte, 0, 256)
	add := func(name string, value classad.Value) {
		claim = append(value.AppendTo(append(append(claim, name...), " = "...)), '\n')
	}
	add("Name", classad.String(string(task.SlotName)))
	add("RemoteOwner", classad.String(string(task.Owner)))
	for name, amount := range task.Resources.All() {
		add(name.Row().Attribute, classad.Int(amount))
	}
	for name, ids := range events.JoinDevices(task.GPUIDs, task.Devices) {
		add("Assigned"+name.Row().Attribute, classad.String(strings.Join(ids, ",")))
	}
	if len(task.GPUIDs) > 0 && task.Slot <= len(s.host.Ad.Slots) {
		slot := &s.host.Ad.Slots[task.Slot-1]
		gpus := gpuad.Of(slot, task.GPUIDs)
		claim = append(gpuad.List(gpus).AppendTo(append(claim, gpuad.Available+" = "...)), '\n')
		for name, value := range gpuad.Common(gpus) {
			if _, _, fixed := s.ads[task.Slot-1].Lookup(classad.Fold(name)); !fixed {
				add(name, value)
			}
		}
	}
	fixed := s.texts[0]
	if task.Slot < len(s.texts) {
		fixed = s.texts[task.Slot]
	}
	return string(claim) + fixed()
}

// fixedText is made once, when a job first runs on the slot.
func fixedText(ads ...*classad.Ad) func() string {
	return sync.OnceValue(func() string {
		all := new(classad.Ad)
		all.SetValue("MyType", classad.String("Machine"))
		for _, ad := range ads {
			for name, expr := range ad.All() {
				all.Set(name, expr)
			}
		}
		return lines(all)
	})
}

func lines(ad *classad.Ad) string {
	var text strings.Builder
	for name, expr := range ad.All() {
		text.WriteString(name + " = " + expr.String() + "\n")
	}
	return text.String()
}
