package pool

import (
	"cmp"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// HostWindow is how many hosts are read under one hold of the replica's lock.
const HostWindow = 128

// EachHost shows the hosts from a name on, and hands what it shows of them to
// take, outside the lock, until that returns false.
func EachHost[T any](m Moment, from events.HostName, show func(*view.Status, *projection.Host) T, take func(*T) bool) {
	for more := true; more; {
		var shown []T
		m.View(func(state *projection.State) {
			at, _ := slices.BinarySearchFunc(state.Hosts(), from, func(h *projection.Host, name events.HostName) int {
				return cmp.Compare(h.Name, name)
			})
			hosts := state.Hosts()[at:]
			if more = len(hosts) > HostWindow; more {
				hosts, from = hosts[:HostWindow], hosts[HostWindow].Name
			}
			status := view.NewStatus(state, m.Now)
			status.Load = m.Figures.Load
			for _, h := range hosts {
				shown = append(shown, show(status, h))
			}
		})
		for i := range shown {
			if !take(&shown[i]) {
				return
			}
		}
	}
}
