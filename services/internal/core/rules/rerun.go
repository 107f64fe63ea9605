package rules

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// rerunAttribute has the cluster whose jobs a job repeats.
	rerunAttribute = "RerunOf"
	// maxRerunEntries bounds the memory that a short request can take.
	maxRerunEntries = 100_000
)

// Rerun gathers finished jobs of one cluster, in order, into the spec of a new one.
type Rerun struct {
	edit events.JobEdit
	now  time.Time
	spec events.ClusterSpec
	jobs int
	// last is the spec of the newest entry's jobs, and next the job that would extend that entry.
	last *projection.Spec
	next events.JobID
	// waited says that a job never started, so what it came after may yet have to succeed.
	waited bool
}

// NewRerun checks the edit, which may be empty.
func NewRerun(edit events.JobEdit, now time.Time) (*Rerun, error) {
	r := &Rerun{edit: edit, now: now}
	if len(slices.Collect(edit.Fields())) == 0 {
		return r, nil
	}
	return r, inField("edit.", checkEdit(&r.edit))
}

// Add takes the jobs of a finished record.
func (r *Rerun) Add(record *projection.Record) error {
	parts, follows := record.Spec.Parts(), record.ID == r.next
	r.waited = r.waited || record.History().Starts == 0
	switch {
	case parts[0].RunsWorkflow():
		return refuse(Conflict, "%s is a workflow; submit its file again, and it resumes with the nodes that are not done", record.ID)
	case parts[0].Interactive != "":
		return refuse(Conflict, "%s was interactive, and needs a client; use roost run again", record.ID)
	case len(parts) > 1 && r.edit.MachineCount != nil:
		return invalid("edit.machine_count", "cannot be changed for a gang of several parts")
	case len(parts) > 1:
		r.spec.Gang = true
		for _, part := range parts {
			r.share(r.again(part, record.ID))
		}
	case follows && (r.last == record.Spec || reflect.DeepEqual(r.last.Get(), parts[0])):
		r.spec.Jobs[len(r.spec.Jobs)-1].Count += record.Count
	case len(r.spec.Jobs) == maxRerunEntries:
		return invalid("jobs", "has over %d that differ or lie apart; rerun them in several ranges, the second from %s", maxRerunEntries, record.ID)
	default:
		r.share(r.again(parts[0], record.ID))
		r.spec.Jobs[len(r.spec.Jobs)-1].Count = record.Count
	}
	r.jobs, r.last, r.next = r.jobs+record.Count, record.Spec, events.JobID{Cluster: record.ID.Cluster, Proc: record.Last().Proc + 1}
	return nil
}

// Spec returns the new cluster, which has no entries if no job was added.
func (r *Rerun) Spec() events.ClusterSpec {
	for f := range events.Fields() {
		if f.Kind == events.KindTargets && !r.waited {
			f.In(&r.spec.Common).SetZero()
		}
	}
	return r.spec
}

// again returns the spec of the next job, which repeats one.
func (r *Rerun) again(part *events.JobSpec, id events.JobID) *events.JobSpec {
	spec := part.Edited(&r.edit).Edited(&events.JobEdit{Attributes: map[string]events.Expression{
		rerunAttribute: events.Expression(id.Cluster.Target().String()),
		// Its workflow does not wait for it, and must not remove it.
		events.WorkflowAttribute: "",
	}})
	if !spec.NotBefore.IsZero() && spec.NotBefore.Before(r.now) && r.edit.NotBefore == nil {
		spec.NotBefore, spec.DeferralWindow = time.Time{}, 0
	}
	if shift := id.Proc - r.jobs; shift > 0 {
		spec.ProcessOffset += shift
		shiftProcID(spec, shift)
	}
	return spec
}

// Patterns are compiled when they are needed, which spares each command's start.
const (
	// namePattern also matches strings, so that what is in them is passed over.
	namePattern      = `"(?:[^"\\]|\\.)*"|[\w.]+`
	slotMacroPattern = `\$\$\(\[.*?\]\)`
)

// shiftProcID makes the job's own expressions see the ProcId that it had.
func shiftProcID(spec *events.JobSpec, by int) {
	shifted := func(text string) string {
		if !strings.Contains(strings.ToLower(text), "procid") {
			return text
		}
		return regexp.MustCompile(namePattern).ReplaceAllStringFunc(text, func(word string) string {
			if strings.TrimPrefix(strings.ToLower(word), "my.") != "procid" {
				return word
			}
			return "(" + word + " + " + strconv.Itoa(by) + ")"
		})
	}
	for _, f := range expressionFields {
		f.In(spec).SetString(shifted(f.In(spec).String()))
	}
	for name, text := range spec.Attributes {
		spec.Attributes[name] = events.Expression(shifted(string(text)))
	}
	if spec.SubmitMacros {
		*spec = *projection.Rewritten(spec, "$$([", func(text string) string {
			return regexp.MustCompile(slotMacroPattern).ReplaceAllStringFunc(text, shifted)
		})
	}
}

// share adds an entry, and keeps in Common just what all the entries have. A
// whole environment would otherwise be stored for each.
func (r *Rerun) share(entry *events.JobSpec) {
	for f := range events.Fields() {
		own, common := f.In(entry), f.In(&r.spec.Common)
		switch {
		case f.Alternative() != nil:
			// A request that an entry has would overrule an expression in Common.
		case len(r.spec.Jobs) == 0:
			common.Set(own)
			own.SetZero()
		case !f.SetIn(&r.spec.Common):
		case own.Kind() == reflect.Map:
			r.shareEntries(f, own)
		case reflect.DeepEqual(own.Interface(), common.Interface()):
			own.SetZero()
		default:
			for i := range r.spec.Jobs {
				f.In(&r.spec.Jobs[i]).Set(common)
			}
			common.SetZero()
		}
	}
	r.spec.Jobs = append(r.spec.Jobs, *entry)
}

// shareEntries is share for a field that is a map. It changes no map that it did not make.
func (r *Rerun) shareEntries(f *events.Field, own reflect.Value) {
	common := f.In(&r.spec.Common)
	// split returns the entries of a map that the other has too, and the rest.
	split := func(all, other reflect.Value) (same, rest reflect.Value) {
		same, rest = reflect.MakeMap(all.Type()), reflect.MakeMap(all.Type())
		for key, value := range all.Seq2() {
			if theirs := other.MapIndex(key); theirs.IsValid() && theirs.Equal(value) {
				same.SetMapIndex(key, value)
			} else {
				rest.SetMapIndex(key, value)
			}
		}
		return same, rest
	}
	kept, lost := split(common, own)
	for i := 0; lost.Len() > 0 && i < len(r.spec.Jobs); i++ {
		var shared events.JobSpec
		f.In(&shared).Set(lost)
		r.spec.Jobs[i] = r.spec.Jobs[i].Over(&shared)
	}
	_, rest := split(own, kept)
	common.Set(kept)
	own.Set(rest)
}

// Transformed tells what the pool's transforms have done to a rerun's jobs
// already. A step that is taken twice could double a request.
type Transformed struct {
	// Settings are the transforms that the jobs went through, as those still are.
	Settings []string `json:"settings"`
	// Edited are the attributes that have changed since.
	Edited []classad.Name `json:"edited,omitempty"`
}

// Transformed compares the transforms of the jobs' submission with the present ones.
func (r *Rerun) Transformed(then, now []events.Transform) *Transformed {
	done := new(Transformed)
	for _, t := range now {
		if slices.ContainsFunc(then, func(old events.Transform) bool { return reflect.DeepEqual(old, t) }) {
			done.Settings = append(done.Settings, t.Setting)
		}
	}
	names := slices.Collect(maps.Keys(r.edit.Attributes))
	for resource := range r.edit.Resources {
		names = append(names, requestAttribute+string(resource))
	}
	for f := range r.edit.Fields() {
		if names = append(names, strings.Fields(f.Attributes)...); f.Alternative() != nil {
			names = append(names, strings.Fields(f.Alternative().Attributes)...)
		}
	}
	for _, name := range names {
		done.Edited = append(done.Edited, classad.Fold(name))
	}
	return done
}

// steps selects every step for new jobs. For a rerun it selects those of new
// transforms, and those that its edit would otherwise undo or evade.
func (done *Transformed) steps(d *draft) func(*events.Transform, *events.TransformStep) bool {
	if done == nil {
		return everyStep
	}
	changed := slices.Clone(done.Edited)
	readsChanged := func(text events.Expression) bool {
		reads := d.ad.Reads(events.SpliceAttributes(text, func(name string) events.Expression { return events.Expression(name) }))
		return slices.ContainsFunc(changed, func(name classad.Name) bool { return reads[name] })
	}
	return func(t *events.Transform, step *events.TransformStep) bool {
		target := classad.Fold(step.Attribute)
		if slices.Contains(done.Settings, t.Setting) && !slices.Contains(changed, target) && !readsChanged(t.When) && !readsChanged(step.Value) {
			return false
		}
		changed = append(changed, target)
		return true
	}
}
