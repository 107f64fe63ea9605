package projection

import (
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/roost-sched/roost/events"
)

// Shared has, for some submissions, all that never changes. Two states that apply
// the same events hold it once if the first hands it to the second.
type Shared map[events.ClusterID]submission

type submission struct {
	origin *Origin
	// specs has one for each entry, or for a gang one in all.
	specs []*Spec
}

func (s *State) jobSubmitted(e *events.JobSubmitted) error {
	if e.Cluster <= s.LastCluster || len(e.Spec.Jobs) == 0 {
		return fmt.Errorf("cluster %d is not new, or has no jobs", e.Cluster)
	}
	made, err := s.submissionOf(e)
	if err != nil {
		return err
	}
	s.LastCluster = e.Cluster
	s.receipts.add(e, s.Seq)
	cluster := &Cluster{Origin: made.origin, own: &progress{
		Terms: Terms{Awaits: slices.Clone(e.Awaits), MayFail: e.MayFail, Broken: e.Broken, ByToken: e.ByToken},
	}}
	next := e.Job
	for i, kept := range made.specs {
		entry, whole := &e.Spec.Jobs[i], kept
		if kept.parts == nil {
			whole = s.scratch.hold(entryOf(e, i), kept.common)
		}
		if i == 0 {
			cluster.throttle(whole.Get())
			s.addCluster(cluster)
		}
		jobs := events.JobRange{Job: next, Count: max(when(!e.Spec.Gang, entry.Count), 1)}
		s.addJobs(cluster, jobs, entry.Hold || e.Spec.Common.Hold, kept, whole)
		next.Proc += jobs.Count
	}
	cluster.compact()
	return nil
}

// submissionOf returns the shared one, or else makes and shares it.
func (s *State) submissionOf(e *events.JobSubmitted) (made submission, err error) {
	if shared, ok := s.Shared[e.Cluster]; ok {
		return shared, nil
	}
	common := commonOf(e)
	first := s.scratch.hold(&e.Spec.Jobs[0], common).Get()
	// An event's texts may be parts of its whole JSON, which they would keep in memory.
	made.origin = &Origin{
		ID: e.Cluster, Owner: intern(e.Owner), BatchName: intern(first.BatchName), SubmittedAt: s.Time, Seq: s.Seq, Total: e.Count,
		WorkflowNode: first.AsNode(),
	}
	made.origin.Node = strings.Clone(made.origin.Node)
	if e.Spec.Gang {
		made.specs, made.origin.Logged = []*Spec{gangOf(e, common)}, first.Log != ""
	} else {
		made.specs = make([]*Spec, len(e.Spec.Jobs))
		for i := range made.specs {
			if made.specs[i], err = specOfEntry(entryOf(e, i), common); err != nil {
				return made, err
			}
			made.origin.Logged = made.origin.Logged || e.Spec.Jobs[i].Log != "" || e.Spec.Common.Log != ""
		}
	}
	if s.Shared != nil {
		s.Shared[e.Cluster] = made
	}
	return made, nil
}

func intern[T ~string](text T) T { return T(unique.Make(string(text)).Value()) }

// specOfEntry leaves it packed, unless several jobs share it or it is read every second.
func specOfEntry(entry, common *events.JobSpec) (spec *Spec, err error) {
	spec = new(Spec)
	if entry.Count > 1 || isPeriodic(entry) || common != nil && isPeriodic(common) {
		spec.parts = []*events.JobSpec{Resolve(entry, common)}
	}
	if entry.Count <= 1 || common != nil {
		spec.common = common
		spec.own, err = pack(entry)
	}
	return spec, err
}

func isPeriodic(spec *events.JobSpec) bool {
	return spec.PeriodicHold != "" || spec.PeriodicRelease != "" || spec.PeriodicRemove != "" || spec.PeriodicVacate != ""
}

// scratch has the resolved spec of a job that is being filed, and that keeps the packed one.
type scratch struct {
	spec  Spec
	parts [1]*events.JobSpec
	whole events.JobSpec
}

// hold returns a spec that is good until the next call.
func (s *scratch) hold(entry, common *events.JobSpec) *Spec {
	s.whole = *entry
	s.parts[0] = resolve(&s.whole, common)
	s.spec.parts = s.parts[:]
	return &s.spec
}

// commonOf returns what the entries share, with its environment, or nil.
func commonOf(e *events.JobSubmitted) *events.JobSpec {
	secret := e.Secret != nil && len(e.Secret.Common) > 0
	if !secret && IsEmpty(&e.Spec.Common) {
		return nil
	}
	common := e.Spec.Common
	if secret {
		common.Environment = e.Secret.Common
	}
	return &common
}

// entryOf returns an entry with its environment.
func entryOf(e *events.JobSubmitted, i int) *events.JobSpec {
	if e.Secret == nil || i >= len(e.Secret.Jobs) {
		return &e.Spec.Jobs[i]
	}
	entry := e.Spec.Jobs[i]
	entry.Environment = e.Secret.Jobs[i]
	return &entry
}

func gangOf(e *events.JobSubmitted, common *events.JobSpec) *Spec {
	spec := new(Spec)
	for i := range e.Spec.Jobs {
		entry := entryOf(e, i)
		spec.parts = append(spec.parts, slices.Repeat([]*events.JobSpec{Resolve(entry, common)}, max(entry.Count, 1))...)
	}
	return spec
}
