package projection

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

const procID classad.Name = "procid"

// JobAd is a job as expressions see it. It never has the job's environment.
// One goroutine may use it.
type JobAd struct {
	record      *Record
	spec        *events.JobSpec
	now         time.Time
	expressions *Expressions
	custom      map[classad.Name]events.Expression
	// steps adds up the work of Eval.
	steps   int
	figures figures
}

// Ad returns the ad of the record's first job at a time.
func (r *Record) Ad(now time.Time, expressions *Expressions) *JobAd {
	return &JobAd{record: r, spec: r.Spec.Get(), now: now, expressions: expressions}
}

// partAd returns the ad of one part of a job, as of its last change of state,
// so that a replay and a snapshot give the same answers.
func (s *State) partAd(r *Record, part *events.JobSpec) *JobAd {
	return &JobAd{record: r, spec: part, now: r.Since, expressions: s.Expressions}
}

// Eval evaluates an expression in the ad. Empty text is undefined.
func (ad *JobAd) Eval(text events.Expression) classad.Value {
	if text == "" {
		return classad.Undefined()
	}
	seed := uint64(ad.record.ID.Cluster)<<20 + uint64(ad.now.Unix())
	env := &classad.Env{My: ad, Now: ad.now, Seed: seed}
	value := ad.expressions.Parse(text).Eval(env)
	ad.steps += env.Steps
	return value
}

// Lookup implements [classad.Scope]. The pool's own attributes hide the job's.
func (ad *JobAd) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	// A job that asked for no disk cannot use more than it asked for.
	if name == "requestdisk" && ad.spec.RequestDisk == 0 && ad.spec.RequestDiskExpr == "" {
		if used, _ := standardByName["diskusage"].get(ad); used.Kind() != classad.KindUndefined {
			return used, nil, true
		}
	}
	if standard, ok := standardByName[name]; ok {
		value, text := standard.get(ad)
		if text != "" {
			return classad.Value{}, ad.expressions.Parse(text), true
		}
		if value.Kind() != classad.KindUndefined {
			return value, nil, true
		}
	}
	if value, ok := ad.customRequest(name); ok {
		return value, nil, true
	}
	if expr := ad.machineAttr(name); expr != nil {
		return classad.Value{}, expr, true
	}
	if ad.custom == nil && len(ad.spec.Attributes) > 0 {
		ad.custom = make(map[classad.Name]events.Expression, len(ad.spec.Attributes))
		for spelling, text := range ad.spec.Attributes {
			ad.custom[classad.Fold(spelling)] = text
		}
	}
	expr := ad.expressions.Parse(ad.custom[name])
	return classad.Value{}, expr, expr != nil
}

// Names returns the names of the attributes that the job has.
func (ad *JobAd) Names() []string {
	var names []string
	for _, standard := range standardAttributes {
		if _, _, ok := ad.Lookup(classad.Fold(standard.name)); ok {
			names = append(names, standard.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ad.spec.Resources)) {
		names = append(names, "Request"+string(name))
	}
	names = append(names, slices.Sorted(maps.Keys(ad.record.Setbacks().MachineAttrs))...)
	for _, name := range slices.Sorted(maps.Keys(ad.spec.Attributes)) {
		if _, isStandard := standardByName[classad.Fold(name)]; !isStandard {
			names = append(names, name)
		}
	}
	return names
}

// Texts returns the whole ad as it goes on the wire.
func (ad *JobAd) Texts() map[string]events.Expression {
	texts := map[string]events.Expression{}
	for _, name := range ad.Names() {
		texts[name] = events.Expression(ad.expr(classad.Fold(name)).String())
	}
	return texts
}

func (ad *JobAd) expr(name classad.Name) *classad.Expr {
	value, expr, _ := ad.Lookup(name)
	if expr == nil {
		return classad.Literal(value)
	}
	return expr
}

// IsStandardAttribute reports whether the pool gives a job's attribute its
// value, so that the job cannot. A job may guess its memory and disk before it has run, and call itself interactive.
func IsStandardAttribute(name string) bool {
	folded := classad.Fold(name)
	_, ok := standardByName[folded]
	return ok && !slices.Contains([]classad.Name{"memoryusage", "imagesize", "residentsetsize", "diskusage", "interactivejob"}, folded)
}

// expanded returns a path or an argument of the job. One that depends on
// $(Process) is an expression, so that like jobs are seen to differ in it.
func (ad *JobAd) expanded(text string) (classad.Value, events.Expression) {
	text = strings.ReplaceAll(text, "$(Cluster)", ad.record.ID.Cluster.Target().String())
	if ad.record.Count == 1 || !strings.Contains(text, "$(Process)") {
		return classad.String(strings.ReplaceAll(text, "$(Process)", strconv.Itoa(ad.record.ID.Proc+ad.spec.ProcessOffset))), ""
	}
	pieces := strings.Split(text, "$(Process)")
	for i, piece := range pieces {
		pieces[i] = classad.Quote(piece)
	}
	process := "ProcId" + when(ad.spec.ProcessOffset != 0, " + "+strconv.Itoa(ad.spec.ProcessOffset))
	return classad.Value{}, events.Expression("strcat(" + strings.Join(pieces, ", "+process+", ") + ")")
}
