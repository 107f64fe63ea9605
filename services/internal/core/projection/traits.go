package projection

import (
	"encoding/binary"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/feature"
)

// Traits is all of a queue's shape but its priority, its estimate, and the memory
// and disk of its first part. Unlike jobs mostly differ in those alone, so many
// queues share one. It never changes.
type Traits struct {
	Account *Account
	Owner   events.UserName
	Needs
	Limits []LimitUse
	// LimitsByHost says that concurrency_limits_expr may add to them.
	LimitsByHost bool

	// parts has one entry, except for a gang whose nodes differ.
	parts []Part
	// key begins with the account's name.
	key    string
	queues int
}

// Needs is what jobs ask of a host, besides resources and their expressions. See [Class.Suits].
type Needs struct {
	Universe events.Universe
	// Domain, if set, is the only filesystem domain in which the jobs can run.
	Domain string
	// Machine is that on which a local job was submitted, where it runs if it can.
	Machine string
	// Features is what their agent must be able to do.
	Features feature.Set
	// OneGroup keeps all nodes of a gang in one ParallelSchedulingGroup.
	OneGroup bool
}

// Part is some like nodes of a job. A local job requests nothing.
type Part struct {
	Nodes   int
	Request events.Resources
	Profile *Profile
}

// PartCount returns 1, except for a gang whose nodes differ.
func (t *Traits) PartCount() int { return len(t.parts) }

// Nodes returns how many nodes each of the jobs has.
func (t *Traits) Nodes() (nodes int) {
	for i := range t.parts {
		nodes += t.parts[i].Nodes
	}
	return nodes
}

// Width returns the cores that each of the jobs asks for in all.
func (t *Traits) Width() (cpus int) {
	for i := range t.parts {
		cpus += t.parts[i].Nodes * t.parts[i].Request.CPUs
	}
	return cpus
}

func (s *State) internTraits(wanted *Traits) *Traits {
	key := wanted.appendKey(make([]byte, 0, 128))
	if known := s.traits[string(key)]; known != nil {
		return known
	}
	t := new(*wanted)
	t.key = string(key)
	s.traits[t.key] = t
	for i := range t.parts {
		t.parts[i].Profile = s.internProfile(t.parts[i].Profile)
		t.parts[i].Profile.traits++
	}
	return t
}

func (s *State) dropTraits(t *Traits) {
	delete(s.traits, t.key)
	for _, part := range t.parts {
		if part.Profile.traits--; part.Profile.traits == 0 {
			delete(s.profiles, part.Profile.key)
		}
	}
}

func appendName(key []byte, name string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(name))), name...)
}

func (t *Traits) appendKey(key []byte) []byte {
	text := func(name string) { key = appendName(key, name) }
	numbers := func(ns ...int64) {
		for _, n := range ns {
			key = binary.AppendVarint(key, n)
		}
	}
	text(string(t.Account.Name))
	text(string(t.Owner))
	text(string(t.Universe[:1]))
	text(t.Domain)
	text(t.Machine)
	numbers(int64(t.Features), int64(len(t.Limits)), when[int64](t.OneGroup, 1))
	for _, use := range t.Limits {
		text(string(use.Name))
		numbers(int64(use.Amount))
	}
	for _, p := range t.parts {
		numbers(int64(p.Nodes))
		for name, amount := range p.Request.All() {
			if !name.Standard() {
				text(string(name))
			}
			numbers(amount)
		}
		text("")
		text(p.Profile.key)
	}
	return key
}
