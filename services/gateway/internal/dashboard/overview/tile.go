package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// Tile is a host on the map.
type Tile struct {
	Name     events.HostName `json:"name"`
	State    api.SlotState   `json:"state"`
	Detail   string          `json:"detail,omitempty"`
	CPUs     int             `json:"cpus"`
	FreeCPUs int             `json:"free_cpus"`
	Holdings []Holding       `json:"holdings,omitempty" doc:"In order of owner."`

	Memory       events.Megabytes `json:"memory_mb"`
	FreeMemory   events.Megabytes `json:"free_memory_mb"`
	GPUs         int              `json:"gpus,omitempty"`
	FreeGPUs     int              `json:"free_gpus,omitempty"`
	Window       *events.Window   `json:"window,omitempty"`
	DrainedUntil time.Time        `json:"drained_until,omitzero"`
}

// Holding is what one owner's jobs hold of a host.
type Holding struct {
	Owner  events.UserName  `json:"owner"`
	CPUs   int              `json:"cpus"`
	Memory events.Megabytes `json:"memory_mb"`
	GPUs   int              `json:"gpus,omitempty"`
}

// NewTile shows a host, in the state that the API gives it.
func NewTile(status *view.Status, h *projection.Host) Tile {
	host := status.Host(h)
	tile := Tile{
		Name: host.Name, State: host.State, Detail: host.Detail, CPUs: host.CPUs, FreeCPUs: host.FreeCPUs,
		Memory: host.Memory, FreeMemory: host.FreeMemory, GPUs: host.GPUs, FreeGPUs: host.FreeGPUs, Window: host.Window, DrainedUntil: host.DrainedUntil,
	}
	for _, c := range h.Claims {
		if c.Job == nil || c.Resources.CPUs == 0 {
			continue
		}
		at, found := slices.BinarySearchFunc(tile.Holdings, c.Owner, func(held Holding, owner events.UserName) int {
			return cmp.Compare(held.Owner, owner)
		})
		if !found {
			tile.Holdings = slices.Insert(tile.Holdings, at, Holding{Owner: c.Owner})
		}
		held := &tile.Holdings[at]
		held.CPUs, held.Memory, held.GPUs = held.CPUs+c.Resources.CPUs, held.Memory+c.Resources.Memory, held.GPUs+c.Resources.GPUs
	}
	return tile
}
