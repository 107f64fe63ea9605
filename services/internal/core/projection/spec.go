package projection

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/roost-sched/roost/events"
)

// The default requests.
var defaultCPUs, defaultMemory = int(events.ResourceCPUs.Row().Default), events.Megabytes(events.ResourceMemory.Row().Default)

// Spec is a job's spec, with its environment and its defaults. It never
// changes, and like jobs share one. Its JSON is the list of its parts.
type Spec struct {
	// A spec of one waiting job is kept as what it adds to common, packed.
	// Snapshots store that form until the spec is edited, so parts may be set beside it.
	common *events.JobSpec
	own    packed
	parts  []*events.JobSpec
}

// SpecOf returns the spec that has these resolved parts.
func SpecOf(parts ...*events.JobSpec) *Spec { return &Spec{parts: parts} }

// Get returns the spec, or the first part of a gang. It must not be changed.
func (s *Spec) Get() *events.JobSpec {
	if s.parts != nil {
		return s.parts[0]
	}
	return resolve(s.own.unpack(), s.common)
}

// Parts returns the parts of a gang in order of node, or else the one spec.
func (s *Spec) Parts() []*events.JobSpec {
	if s.parts != nil {
		return s.parts
	}
	return []*events.JobSpec{s.Get()}
}

// MarshalJSON implements [json.Marshaler].
func (s *Spec) MarshalJSON() ([]byte, error) { return json.Marshal(s.Parts()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Spec) UnmarshalJSON(text []byte) error {
	*s = Spec{}
	if err := json.Unmarshal(text, &s.parts); err != nil {
		return err
	}
	if len(s.parts) == 0 {
		return errors.New("a spec has no parts")
	}
	return nil
}

func (s *Spec) unpacked() *Spec {
	if s.parts != nil {
		return s
	}
	return &Spec{common: s.common, own: s.own, parts: s.Parts()}
}

func (s *Spec) edited(edit *events.JobEdit) *Spec {
	edited := new(Spec)
	for _, part := range s.Parts() {
		edited.parts = append(edited.parts, resolve(part.Edited(edit), nil))
	}
	return edited
}

// IsEmpty reports whether a spec sets nothing, as the common one of most submissions does.
func IsEmpty(spec *events.JobSpec) bool { return reflect.ValueOf(spec).Elem().IsZero() }

// Resolve returns an entry of a cluster as its jobs have it.
func Resolve(entry, common *events.JobSpec) *events.JobSpec {
	own := *entry
	return resolve(&own, common)
}

// resolve fills own in.
func resolve(own, common *events.JobSpec) *events.JobSpec {
	if common != nil {
		*own = own.Over(common)
	}
	own.Count, own.Hold = 0, false
	own.Universe = cmp.Or(own.Universe, events.Vanilla)
	own.RequestCPUs = cmp.Or(own.RequestCPUs, defaultCPUs)
	own.RequestMemory = cmp.Or(own.RequestMemory, defaultMemory)
	own.MachineCount = cmp.Or(own.MachineCount, 1)
	return own
}
