package projection

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// Maintenance is a host's windows.
type Maintenance struct {
	// Window is one that has yet to begin, or nil.
	Window *events.Window `json:"window,omitempty"`
	// DrainedAt is when its drain began, and DrainedUntil when that ends, or zero.
	DrainedAt    time.Time `json:"drained_at,omitzero"`
	DrainedUntil time.Time `json:"drained_until,omitzero"`
}

// Due returns when the host's next window begins or its present one ends,
// whichever is sooner, or zero.
func (h *Host) Due() time.Time {
	if h.Window != nil && (h.DrainedUntil.IsZero() || h.Window.At.Before(h.DrainedUntil)) {
		return h.Window.At
	}
	return h.DrainedUntil
}

// NextDue returns the host that is [Host.Due] first, or nil.
func (s *State) NextDue() *Host {
	if len(s.dueHosts) == 0 {
		return nil
	}
	return s.dueHosts[0]
}

// joinInWindow gives a new host the pool's window, unless that is over.
func (s *State) joinInWindow(e *events.HostJoined) error {
	known, window := s.Host(e.Host) != nil, s.Window
	if err := s.hostJoined(e); err != nil || known || window == nil || !window.Until.IsZero() && !window.Until.After(s.Time) {
		return err
	}
	return s.changeHost(e.Host, func(h *Host) { h.Window = window })
}

func byDue(a, b *Host) int { return cmp.Or(a.Due().Compare(b.Due()), cmp.Compare(a.Name, b.Name)) }

func (s *State) listDue(h *Host) {
	if !h.Due().IsZero() && s.hostsByName[h.Name] == h {
		at, _ := slices.BinarySearchFunc(s.dueHosts, h, byDue)
		s.dueHosts = slices.Insert(s.dueHosts, at, h)
	}
}

func (s *State) unlistDue(h *Host) {
	if at, found := slices.BinarySearchFunc(s.dueHosts, h, byDue); found {
		s.dueHosts = Cut(s.dueHosts, at)
	}
}
