package view

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// AtHome reports whether a host sees the files that a spec names. A spec without a domain is at home everywhere.
func AtHome(spec *events.JobSpec, h *projection.Host) bool {
	return projection.AtHome(spec.FilesystemDomain, h)
}
