package overview

import (
	"cmp"
	"slices"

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
}

// Holding is what one owner's jobs hold of a host.
type Holding struct {
	Owner events.UserName `json:"owner"`
	CPUs  int             `json:"cpus"`
}

// NewTile shows a host, in the state that the API gives it.
func NewTile(status *view.Status, h *projection.Host) Tile {
	host := status.Host(h)
	tile := Tile{Name: host.Name, State: host.State, Detail: host.Detail, CPUs: host.CPUs, FreeCPUs: host.FreeCPUs}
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
		tile.Holdings[at].CPUs += c.Resources.CPUs
	}
	return tile
}
