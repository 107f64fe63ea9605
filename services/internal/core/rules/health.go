package rules

import (
	"cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// takeHealth follows what an agent says of its host. Jobs that run there run on.
func (tx *Tx) takeHealth(h *projection.Host, fault string) {
	if fault != "" {
		fault = cmp.Or(clip(fault), "its agent gave no reason")
	}
	switch fault {
	case h.Unhealthy:
	case "":
		tx.emit(h.Name.Actor(), &events.HostHealthy{Host: h.Name})
	default:
		tx.emit(h.Name.Actor(), &events.HostUnhealthy{Host: h.Name, Reason: fault})
		tx.abandon(h, fault, func(*projection.Claim) bool { return false })
		tx.releaseUnused(h)
	}
}
