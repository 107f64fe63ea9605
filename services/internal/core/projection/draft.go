package projection

import (
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// DraftAd returns the ad that a record's first job would have with another spec.
func (s *State) DraftAd(r *Record, spec *events.JobSpec, now time.Time) *JobAd {
	return &JobAd{record: r, spec: spec, now: now, expressions: s.Expressions}
}

// Judge evaluates one of the pool's expressions, which may call the job MY or TARGET.
func (ad *JobAd) Judge(text events.Expression) classad.Value {
	if text == "" {
		return classad.Undefined()
	}
	env := &classad.Env{My: ad, Target: ad, Now: ad.now, Seed: uint64(ad.record.ID.Cluster)<<20 + uint64(ad.now.Unix())}
	value := ad.expressions.Parse(text).Eval(env)
	ad.steps += env.Steps
	return value
}

// Spec returns the spec that the ad shows, which must not be changed.
func (ad *JobAd) Spec() *events.JobSpec { return ad.spec }

// Steps returns the work of the evaluations so far.
func (ad *JobAd) Steps() int { return ad.steps }

// Text returns an attribute's expression, or "" if the job does not have it.
func (ad *JobAd) Text(name string) events.Expression {
	if _, _, ok := ad.Lookup(classad.Fold(name)); !ok {
		return ""
	}
	return events.Expression(ad.expr(classad.Fold(name)).String())
}

// Reads returns the attributes that one of the pool's expressions can lead to.
func (ad *JobAd) Reads(text events.Expression) map[classad.Name]bool {
	r := reach{job: ad}
	if expr := ad.expressions.Parse(text); expr != nil {
		r.expr(expr)
		for _, ref := range expr.References() {
			r.name(ref.Name)
		}
	}
	return r.seen
}

// TellsApart reports whether one of the pool's expressions can differ among the record's like jobs.
func (ad *JobAd) TellsApart(text events.Expression) bool {
	return ad.record.Count > 1 && ad.Reads(text)[procID]
}

// Nth returns the ad of one of the record's like jobs.
func (ad *JobAd) Nth(n int) *JobAd {
	record, nth := *ad.record, *ad
	record.ID.Proc, record.Count = record.ID.Proc+n, 1
	nth.record, nth.steps = &record, 0
	return &nth
}

// JobsOf counts an owner's jobs in the queue.
func (s *State) JobsOf(owner events.UserName) (jobs int) {
	for _, c := range s.clusters {
		if c.Owner == owner {
			counts := c.Counts()
			jobs += counts.Idle + counts.Running + counts.Held
		}
	}
	return jobs
}

// HasResource reports whether any host defines a custom resource.
func (s *State) HasResource(name events.ResourceName) bool {
	for _, c := range s.classes {
		for _, defined := range c.customResources() {
			if defined == name {
				return true
			}
		}
	}
	return false
}
