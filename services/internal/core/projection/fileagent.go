package projection

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// SubmitSide is where one owner's files are.
type SubmitSide struct {
	events.LogDestination
	// Ran is the job's host, if that is in the domain.
	Ran events.HostName `json:"ran,omitempty"`
}

// AtHome reports whether a host sees the files of a domain. Those without one are at home everywhere.
func AtHome(domain string, h *Host) bool {
	return domain == "" || h != nil && h.Ad.FilesystemDomain == domain
}

// SubmitSide returns that of the record's jobs, as seen from a host that may be unknown.
func (s *State) SubmitSide(r *Record, from events.HostName) SubmitSide {
	side := SubmitSide{LogDestination: r.LogDestination()}
	if AtHome(side.FilesystemDomain, s.Host(from)) {
		side.Ran = from
	}
	return side
}

// FileAgent returns the host that reads and writes files on a submit side, or
// nil. It is absent only if all that could are. The job's own host comes first.
func (s *State) FileAgent(side SubmitSide) *Host {
	ran := s.Host(side.Ran)
	if !AtHome(side.FilesystemDomain, ran) {
		ran = nil // It has moved.
	}
	if ran != nil && !ran.Absent {
		return ran
	}
	best, bestMerit := ran, when(ran == nil, -1)
	for _, h := range s.hosts {
		if merit := h.meritFor(side.LogDestination); merit >= 0 && 2*merit+when(len(h.Slots) == 0, 1) > bestMerit {
			best, bestMerit = h, 2*merit+when(len(h.Slots) == 0, 1)
		}
	}
	return best
}

// meritFor ranks the hosts that may handle an owner's files, and is negative for any other.
func (h *Host) meritFor(to events.LogDestination) int {
	if !AtHome(to.FilesystemDomain, h) || !manifest.Handles(h.Ad.Account, to.Owner) {
		return -1
	}
	return when(!h.Absent, 4) + when(h.Ad.Machine == to.SubmitHost, 2) + when(!h.Drained, 1)
}

// withInputs returns the spec with another manifest of uploaded inputs.
func (s *Spec) withInputs(inputs events.Digest) *Spec {
	changed := new(Spec)
	for _, part := range s.Parts() {
		own := *part
		own.Inputs = inputs
		changed.parts = append(changed.parts, &own)
	}
	return changed
}
