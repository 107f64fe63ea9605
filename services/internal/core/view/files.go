package view

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// AtHome reports whether a host sees the files that a spec names. A spec without a domain is at home everywhere.
func AtHome(spec *events.JobSpec, h *projection.Host) bool {
	return spec.FilesystemDomain == "" || h != nil && h.Ad.FilesystemDomain == spec.FilesystemDomain
}

// FileAgent returns the host whose agent reads and writes a job's files on the
// submitter's side, or "" if there is none. It prefers the one that runs the
// job, and then one that runs no jobs.
func FileAgent(s *projection.State, spec *events.JobSpec, running *projection.Host) events.HostName {
	if AtHome(spec, running) {
		return running.Name
	}
	var found events.HostName
	for _, h := range s.Hosts() {
		if !h.Absent && AtHome(spec, h) && (found == "" || len(h.Slots) == 0) {
			found = h.Name
		}
	}
	return found
}
