package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// gpuCondition is for a part that has require_gpus.
func (f *funnel) gpuCondition() *condition {
	wanted := fmt.Sprintf("%s with %s", count(f.part.Request.GPUs, "GPU"), shorten(f.part.Profile.RequireGPUs.String()))
	return &condition{
		one: "has " + wanted, many: "have " + wanted, advice: "Ask for GPUs that the pool has: roost status --gpus lists them.",
		holds: func(*projection.Slot) bool {
			_, enough := f.match.GPUs(f.part.Profile)
			return enough
		},
	}
}

func (f *funnel) suitable(sl *projection.Slot) projection.GPUSet {
	gpus, _ := sl.Suitable(f.part.Profile, new(classad.Env))
	return gpus
}

// room is what a slot has free, or has in all, with the GPUs among that.
type room func(*projection.Slot) (events.Resources, projection.GPUSet)

// usable leaves out of some room the GPUs that the part cannot use.
func (f *funnel) usable(of room) func(*projection.Slot) events.Resources {
	return func(sl *projection.Slot) events.Resources {
		amounts, gpus := of(sl)
		if f.part.Profile.RequireGPUs == nil {
			return amounts
		}
		return match.Narrow(sl, amounts, gpus&f.suitable(sl))
	}
}

// shortOfKind reports whether the part lacks GPUs, and not any will do.
func (f *funnel) shortOfKind(s *shortage) bool {
	return s.name == events.ResourceGPUs && f.part.Profile.RequireGPUs != nil
}

// holdersOfKind counts only the GPUs that the part could use, and sets the shortage's total to those.
func (f *funnel) holdersOfKind(s *shortage) []api.WhyHolder {
	users := newHolders()
	s.Total = 0
	for _, sl := range f.matching {
		suitable := f.suitable(sl)
		s.Total += int64(match.Narrow(sl, sl.Total, suitable).GPUs)
		for _, c := range sl.Claims {
			if n := match.Narrow(sl, c.Resources, sl.GPUSetOf(c.GPUIDs)&suitable).GPUs; c.Job != nil && n > 0 {
				users.add(c.Job, float64(n))
			}
		}
	}
	return users.largest()
}

// nameGPUs says what the pool has.
func (a *answer) nameGPUs() {
	kinds := map[string]int{}
	for _, h := range a.state.Hosts() {
		for _, sl := range h.Slots {
			for i := range sl.GPUs {
				kinds[kindOf(&sl.GPUs[i].GPU)]++
			}
		}
	}
	var named []string
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		named = append(named, fmt.Sprintf("%d %s", kinds[kind], kind))
	}
	if len(named) > 0 {
		const most = 8
		if len(named) > most {
			named = append(named[:most], "others")
		}
		a.detail("The pool's GPUs: %s.", strings.Join(named, "; "))
	}
}

func kindOf(gpu *events.GPU) string {
	if gpu.Name == "" {
		return "of unknown kind"
	}
	kind := fmt.Sprintf("%s with %d MB", shorten(gpu.Name), gpu.Memory)
	if gpu.Capability > 0 {
		kind += fmt.Sprintf(" and capability %.1f", gpu.Capability)
	}
	return kind
}
