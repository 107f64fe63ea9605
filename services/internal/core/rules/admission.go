package rules

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const maxWarnings = 5

// admission holds one submission or edit to the pool's rules.
type admission struct {
	*Tx
	rules     *events.Admission
	validator validator
	work      load
	// resources remembers which names are those of a host's resources.
	resources map[events.ResourceName]bool
	// unsized has the limits that there is a warning about.
	unsized map[events.LimitName]bool
	// unsetWork is what the search for attributes that nothing sets has cost.
	unsetWork int
	warnings  []string
}

func (tx *Tx) newAdmission() *admission { return &admission{Tx: tx, rules: &tx.State.Config.Admission} }

// warn keeps the first few warnings, once each.
func (a *admission) warn(text string) {
	if len(a.warnings) < maxWarnings && !slices.Contains(a.warnings, text) {
		a.warnings = append(a.warnings, text)
	}
}

func (a *admission) warning() string { return strings.Join(a.warnings, "; ") }

func (a *admission) hasResource(name events.ResourceName) bool {
	has, known := a.resources[name]
	if !known {
		if a.resources == nil {
			a.resources = map[events.ResourceName]bool{}
		}
		has = a.State.HasResource(name)
		a.resources[name] = has
	}
	return has
}

// judge evaluates one of the pool's expressions, and counts the work.
func (a *admission) judge(ad *projection.JobAd, text events.Expression) classad.Value {
	before := ad.Steps()
	value := ad.Judge(text)
	a.work.bytes += bytesPerStep * (ad.Steps() - before)
	return value
}

// concerns reports whether a spec could be changed or refused, which most cannot.
func (a *admission) concerns(spec *events.JobSpec) bool {
	for name := range spec.Attributes {
		if isRequestAttribute(name) {
			return true
		}
	}
	return len(a.rules.Transforms)+len(a.rules.Requirements) > 0
}

// mayWrite applies ALLOW_WRITE and DENY_WRITE, which do not bind admins.
func (tx *Tx) mayWrite(by Caller) error {
	if why := tx.State.Config.Admission.Bars(by.Name); why != "" && by.Role != events.RoleAdmin {
		return refuse(Forbidden, "%s", why)
	}
	return nil
}

func (a *admission) checkCount(s *Submit) error {
	if most := a.rules.MaxJobsPerSubmission; most != nil && s.Count > *most {
		return invalid("count", "is %d, past the pool's MAX_JOBS_PER_SUBMISSION of %d", s.Count, *most)
	}
	most := a.rules.MaxJobsPerOwner
	if most == nil {
		return nil
	}
	if s.Count > *most {
		return invalid("count", "is %d, past the pool's MAX_JOBS_PER_OWNER of %d", s.Count, *most)
	}
	if queued := a.State.JobsOf(s.Owner); queued+s.Count > *most {
		return &Error{Kind: Forbidden, Field: api.FieldQueuedJobs, Message: fmt.Sprintf(
			"%s has %d jobs in the queue, and %d more would pass the pool's MAX_JOBS_PER_OWNER of %d", s.Owner, queued, s.Count, *most)}
	}
	return nil
}

// admit has the pool's transforms change a cluster, or refuses it. A command
// may be tried again, so its entries are copied first.
func (a *admission) admit(s *Submit, spec *events.ClusterSpec, id events.ClusterID) error {
	if err := a.checkCount(s); err != nil {
		return err
	}
	a.warnOfMail(spec)
	a.warnOfLimits(spec.Common.ConcurrencyLimits)
	a.warnOfUnset(&spec.Common, &spec.Jobs[0])
	all, copied, proc := a.concerns(&spec.Common), false, 0
	var origin *projection.Origin
	for i := range spec.Jobs {
		count := max(spec.Jobs[i].Count, 1)
		if all || a.concerns(&spec.Jobs[i]) {
			if !copied {
				spec.Jobs, copied = slices.Clone(spec.Jobs), true
				origin = &projection.Origin{ID: id, Owner: s.Owner, SubmittedAt: a.now, Total: s.Count}
			}
			record := &projection.Record{ID: events.JobID{Cluster: id, Proc: proc}, Count: count, Origin: origin, State: events.Idle, Since: a.now}
			d := &draft{admission: a, record: record, own: &spec.Jobs[i], cluster: spec}
			d.refresh()
			if err := cmp.Or(d.transform(s.Transformed.steps(d)), d.require()); err != nil {
				return err
			}
		}
		a.warnOfLimits(spec.Jobs[i].ConcurrencyLimits)
		a.warnOfUnset(&spec.Jobs[i], &spec.Common)
		proc += count
	}
	return nil
}

func everyStep(*events.Transform, *events.TransformStep) bool { return true }

// require checks the pool's requirements, also with the most memory that the jobs may come to ask for.
func (d *draft) require() error {
	ads := []*projection.JobAd{d.ad}
	if retries := d.whole.RetryRequestMemory; len(retries) > 0 {
		ads = append(ads, d.State.DraftAd(d.record, d.whole.Edited(&events.JobEdit{RequestMemory: new(slices.Max(retries))}), d.now))
	}
	for i := range d.rules.Requirements {
		for _, ad := range ads {
			if err := d.requireOf(&d.rules.Requirements[i], ad); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *draft) requireOf(r *events.SubmitRequirement, like *projection.JobAd) error {
	jobs := 1
	if like.TellsApart(r.Expression) {
		jobs = d.record.Count
	}
	for n := range jobs {
		ad := like.Nth(n)
		if d.judge(ad, r.Expression).IsTrue() {
			if err := d.work.take(0); err != nil {
				return err
			}
			continue
		}
		reason, _ := ad.Judge(r.Reason).Text()
		message := clip(cmp.Or(reason, "the job does not meet "+string(r.Expression))) + " (" + r.Setting + ")"
		if !r.Warns {
			return refuse(Forbidden, "%s", message)
		}
		d.warn(message)
		break
	}
	return nil
}

// admitEdit returns an edit of one part of some like jobs, with what the pool's
// transforms make of it. Taking a step twice could double a request, so it takes
// those that the edit would otherwise undo or evade.
func (a *admission) admitEdit(record *projection.Record, part *events.JobSpec, edit *events.JobEdit) (*events.JobEdit, error) {
	edited := part.Edited(edit)
	if !a.concerns(edited) {
		return edit, nil
	}
	before := a.State.DraftAd(record, part, a.now)
	d := &draft{admission: a, record: record, own: new(*edited)}
	d.refresh()
	differs := func(name classad.Name) bool { return before.Text(string(name)) != d.ad.Text(string(name)) }
	wanted := func(t *events.Transform, step *events.TransformStep) bool {
		target := classad.Fold(step.Attribute)
		if differs(target) || t.When != "" && !a.judge(before, t.When).IsTrue() {
			return true
		}
		reads := d.ad.Reads(events.SpliceAttributes(step.Value, func(name string) events.Expression { return events.Expression(name) }))
		return !reads[target] && slices.ContainsFunc(slices.Collect(maps.Keys(reads)), differs)
	}
	if err := cmp.Or(d.transform(wanted), d.require()); err != nil || !d.changed {
		return edit, err
	}
	return editBetween(part, d.own, edit)
}

// editBetween returns the edit that makes one spec another, and that names the fields of asked.
func editBetween(from, to *events.JobSpec, asked *events.JobEdit) (*events.JobEdit, error) {
	edit, named := new(events.JobEdit), slices.Collect(asked.Fields())
	for f := range events.Fields() {
		switch {
		case reflect.DeepEqual(f.In(from).Interface(), f.In(to).Interface()) && !slices.Contains(named, f):
		case f.Edit == events.NoEdit:
			return nil, invalid(f.Name, "the pool's transforms would change it after this edit, and it cannot be edited; submit the job again")
		default:
			edit.Take(f, to)
			// An edit of a number ends its expression.
			if other := f.Alternative(); other != nil && other.SetIn(to) {
				edit.Take(other, to)
			}
		}
	}
	kept := map[classad.Name]bool{}
	for name := range to.Attributes {
		kept[classad.Fold(name)] = true
	}
	for name := range from.Attributes {
		if !kept[classad.Fold(name)] {
			edit.Attributes[name] = ""
		}
	}
	for name := range from.Resources {
		if edit.Resources != nil && to.Resources[name] == 0 {
			edit.Resources[name] = 0
		}
	}
	return edit, nil
}
