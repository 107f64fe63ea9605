package view

import (
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/gpuad"
)

// gpusOf lists a host's GPUs, and who has each.
func gpusOf(h *projection.Host) (all []api.HostGPU) {
	for i, slot := range h.Slots {
		ad := &h.Ad.Slots[i]
		for _, gpu := range gpuad.Of(ad, ad.GPUIDs) {
			shown := api.HostGPU{GPU: gpu, Slot: slot.Name}
			if c := holderOf(slot, gpu.ID); c != nil {
				shown.Slot, shown.Job, shown.Owner = c.Name(), c.JobID, c.Owner
			}
			all = append(all, shown)
		}
	}
	return all
}

func holderOf(slot *projection.Slot, id string) *projection.Claim {
	for _, c := range slot.Claims {
		if c.Job != nil && slices.Contains(c.GPUIDs, id) {
			return c
		}
	}
	return nil
}

// freeGPUs returns the ids of those that no job holds.
func freeGPUs(slot *projection.Slot) (ids []string) {
	for _, id := range slot.Host.Ad.Slots[slot.Number-1].GPUIDs {
		if holderOf(slot, id) == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// gpus returns those that the slot's job holds, or else those that are free.
func (s *Slot) gpus() []events.GPU {
	ids := s.freeGPUs
	if s.claim != nil {
		ids = s.claim.devices[events.ResourceGPUs]
	}
	return gpuad.Of(&s.of.Host.Ad.Slots[s.Number-1], ids)
}

// lookupGPUs gives AvailableGPUs, and for a claim the properties in which its own GPUs agree.
func (s *Slot) lookupGPUs(name classad.Name) (classad.Value, *classad.Expr, bool) {
	if s.of.Total.GPUs == 0 {
		return classad.Value{}, nil, false
	}
	if strings.EqualFold(string(name), gpuad.Available) {
		return classad.Value{}, gpuad.List(s.gpus()), true
	}
	if s.claim != nil && (strings.HasPrefix(string(name), "gpus_") || strings.HasPrefix(string(name), "cuda")) {
		for own, value := range gpuad.Common(s.gpus()) {
			if classad.Fold(own) == name {
				return value, nil, true
			}
		}
	}
	return classad.Value{}, nil, false
}

// addGPUs adds what lookupGPUs gives to the slot's ad.
func (s *Slot) addGPUs(ad *classad.Ad) {
	if s.of.Total.GPUs == 0 {
		return
	}
	gpus := s.gpus()
	if ad.Set(gpuad.Available, gpuad.List(gpus)); s.claim != nil {
		for name, value := range gpuad.Common(gpus) {
			ad.SetValue(name, value)
		}
	}
}
