package projection

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Host is an execute host.
type Host struct {
	HostStatus
	// Slots holds slot N at index N-1.
	Slots []*Slot
	// Class has the host's attributes without those of any one slot.
	Class *Class
	// Claims is in order of id, idle ones included.
	Claims []*Claim
}

// HostStatus is the part of a host that snapshots store.
type HostStatus struct {
	Name        events.HostName  `json:"name"`
	Agent       events.AgentID   `json:"agent"`
	Session     events.SessionID `json:"session"`
	Ad          events.HostAd    `json:"ad"`
	Absent      bool             `json:"absent,omitempty"`
	Left        bool             `json:"left,omitempty"`
	Drained     bool             `json:"drained,omitempty"`
	DrainReason string           `json:"drain_reason,omitempty"`
	// Unhealthy is the fault that its agent has found in it, if any.
	Unhealthy string `json:"unhealthy,omitempty"`
	// Early says that some queues may still lack what its expressions read of jobs.
	Early bool `json:"early,omitempty"`
	Maintenance
	// Advertised is the event that gave Ad, and WorkChanged the last that its
	// agent must hear of.
	Advertised  events.Seq `json:"advertised"`
	WorkChanged events.Seq `json:"work_changed"`
}

// Open reports whether the host takes new work.
func (h *Host) Open() bool { return !h.Absent && !h.Drained && h.Unhealthy == "" && !h.Early }

// Runs yields the claims that the host's agent should know of.
func (h *Host) Runs() iter.Seq[*Claim] {
	return func(yield func(*Claim) bool) {
		for _, c := range h.Claims {
			if c.Phase != Unused && !c.Orphaned() && !yield(c) {
				return
			}
		}
	}
}

// Host returns a host, or nil.
func (s *State) Host(name events.HostName) *Host { return s.hostsByName[name] }

// Hosts returns the hosts in order of name.
func (s *State) Hosts() []*Host { return s.hosts }

// HostsOn returns the hosts whose agents run on a machine, in order of name.
func (s *State) HostsOn(machine string) []*Host { return s.machines[machine] }

func (s *State) leaveMachine(h *Host) {
	machine := h.Ad.Machine
	if at, found := slices.BinarySearchFunc(s.machines[machine], h.Name, compareHost); found {
		if s.machines[machine] = slices.Delete(s.machines[machine], at, at+1); len(s.machines[machine]) == 0 {
			delete(s.machines, machine)
		}
	}
}

func compareHost(h *Host, name events.HostName) int { return cmp.Compare(h.Name, name) }

func (s *State) hostJoined(e *events.HostJoined) error {
	h := s.host(e.Host)
	for _, c := range h.Claims {
		if c.Slot != nil && c.Slot.Number > len(e.Ad.Slots) {
			return fmt.Errorf("claim %d is on a slot that is gone", c.ID)
		}
	}
	s.withdrawTurns(h)
	newcomer := h.Advertised == 0 || h.Ad.FilesystemDomain != e.Ad.FilesystemDomain || h.Ad.Account != e.Ad.Account
	s.leaveMachine(h)
	h.Agent, h.Session, h.Ad, h.Advertised = e.Agent, e.Session, e.Ad, s.Seq
	h.Absent, h.Left = false, false
	s.advertise(h)
	if e.Gradual {
		s.followReadsGradually()
	}
	s.followReads()
	h.Early = s.Refiling() && h.readsJobs()
	s.wake(h)
	s.reappoint()
	if newcomer {
		s.followFileAgents()
	}
	return nil
}

func (s *State) host(name events.HostName) *Host {
	h := s.hostsByName[name]
	if h == nil {
		h = &Host{HostStatus: HostStatus{Name: name}}
		at, _ := slices.BinarySearchFunc(s.hosts, name, compareHost)
		s.hosts = slices.Insert(s.hosts, at, h)
		s.hostsByName[name] = h
	}
	return h
}

// advertise makes the slots agree with the host's ad.
func (s *State) advertise(h *Host) {
	reclass := func(class **Class, own map[string]events.Expression) {
		old := *class
		*class = s.takeClass(&h.Ad, own)
		s.dropClass(old)
	}
	on := s.machines[h.Ad.Machine]
	at, _ := slices.BinarySearchFunc(on, h.Name, compareHost)
	s.machines[h.Ad.Machine] = slices.Insert(on, at, h)
	reclass(&h.Class, nil)
	s.truncateSlots(h, len(h.Ad.Slots))
	for i := range h.Ad.Slots {
		ad := &h.Ad.Slots[i]
		if i == len(h.Slots) {
			name := events.SlotName(fmt.Sprintf("slot%d@%s", i+1, h.Name))
			h.Slots = append(h.Slots, &Slot{Host: h, Number: i + 1, Name: name, SlotStatus: SlotStatus{Since: s.Time}})
		}
		slot := h.Slots[i]
		slot.Total, slot.Partitionable = ad.Resources, ad.Partitionable
		slot.describeGPUs(ad)
		reclass(&slot.Class, ad.Attributes)
		s.touchSlot(slot)
	}
}

func (s *State) truncateSlots(h *Host, n int) {
	if n >= len(h.Slots) {
		return
	}
	for _, slot := range h.Slots[n:] {
		s.dropClass(slot.Class)
		s.recentSlots.drop(&slot.link)
	}
	h.Slots = slices.Delete(h.Slots, n, len(h.Slots))
	s.Layout++
}

func (s *State) changeHost(name events.HostName, change func(*Host)) error {
	h := s.hostsByName[name]
	if h == nil {
		return fmt.Errorf("host %s is not in the pool", name)
	}
	s.withdrawTurns(h)
	s.unlistDue(h)
	change(h)
	s.listDue(h)
	s.reappoint()
	for _, slot := range h.Slots {
		slot.Since = s.Time
		s.touchSlot(slot)
	}
	return nil
}

func (s *State) removeHost(h *Host) {
	s.truncateSlots(h, 0)
	s.dropClass(h.Class)
	s.hosts = slices.DeleteFunc(s.hosts, func(other *Host) bool { return other == h })
	delete(s.hostsByName, h.Name)
	s.leaveMachine(h)
	s.followFileAgents()
	s.followReadsGradually()
	s.wake(h)
}

func (s *State) wake(h *Host) {
	h.WorkChanged = s.Seq
	if s.Effects == nil {
		return
	}
	if woken := s.Effects.Hosts; len(woken) == 0 || woken[len(woken)-1] != h.Name {
		s.Effects.Hosts = append(s.Effects.Hosts, h.Name)
	}
}

// Slot is a static or partitionable slot. A piece of one is a [Claim].
type Slot struct {
	SlotStatus
	Host          *Host
	Number        int
	Name          events.SlotName
	Partitionable bool
	Total         events.Resources
	Class         *Class
	// Used is what claims with a job hold. Unused claims count as free.
	Used events.Resources
	// SetAside is its part of the gangs' turns.
	SetAside events.Resources
	// Claims is in order of id, unused ones included.
	Claims []*Claim
	// GPUs has the least capable first, and AllGPUs is their set.
	GPUs    []GPU
	AllGPUs GPUSet

	gpusSetAside GPUSet
	gpuList      *classad.Expr
	link         link[Slot]
}

// SlotStatus is the part of a slot that snapshots store.
type SlotStatus struct {
	// Since is when its claims or its host's state last changed.
	Since time.Time `json:"since"`
	// RefusedUntil keeps matches off a slot that has just refused one.
	RefusedUntil time.Time `json:"refused_until,omitzero"`
	Refusal      string    `json:"refusal,omitempty"`
}

// Free returns what a new job could be given. A static slot gives all or nothing.
func (slot *Slot) Free() events.Resources { return slot.Total.Minus(slot.Used).Minus(slot.SetAside) }

// Takes returns what a request holds on this slot.
func (slot *Slot) Takes(request events.Resources) events.Resources {
	if slot.Partitionable {
		return request
	}
	return slot.Total
}

// ChangedSlots yields the slots that were made or changed after an event,
// newest first. A change to a host's state or ad changes all its slots.
func (s *State) ChangedSlots(after events.Seq) iter.Seq[*Slot] { return s.recentSlots.after(after) }

func (s *State) touchSlot(slot *Slot) { s.recentSlots.touch(&slot.link, slot, s.Seq) }
