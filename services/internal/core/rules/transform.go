package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// draft is some like jobs on their way into the queue, or through an edit.
type draft struct {
	*admission
	record *projection.Record
	// own is the jobs' entry in cluster, which is nil for an edit.
	own     *events.JobSpec
	cluster *events.ClusterSpec
	// whole and ad follow own.
	whole   *events.JobSpec
	ad      *projection.JobAd
	changed bool
}

func (d *draft) refresh() {
	var common *events.JobSpec
	if d.cluster != nil {
		common = &d.cluster.Common
	}
	d.whole = projection.Resolve(d.own, common)
	d.ad = d.State.DraftAd(d.record, d.whole, d.now)
}

// transform takes the steps that are wanted, of the pool's transforms that apply.
func (d *draft) transform(wanted func(*events.Transform, *events.TransformStep) bool) error {
	if err := d.takeRequestAttributes(); err != nil {
		return err
	}
	for i := range d.rules.Transforms {
		t := &d.rules.Transforms[i]
		if t.When != "" && !d.judge(d.ad, t.When).IsTrue() {
			continue
		}
		for j := range t.Steps {
			if !wanted(t, &t.Steps[j]) {
				continue
			}
			if err := d.step(t.Steps[j]); err != nil {
				return refuse(Invalid, "the pool's %s cannot set %s: %v", t.Setting, t.Steps[j].Attribute, err)
			}
		}
	}
	if !d.changed {
		return nil
	}
	if err := cmp.Or(d.validator.spec(d.own), checkWhole(d.whole)); err != nil {
		return refuse(Invalid, "after the pool's transforms, %v", err)
	}
	return d.work.add(d.whole, d.record.Count)
}

// takeRequestAttributes makes +RequestFpga mean request_fpga, where a host has that resource.
func (d *draft) takeRequestAttributes() error {
	for _, name := range sortedKeys(d.whole.Attributes) {
		if _, ok := d.requested(name); !ok {
			continue
		}
		text := d.whole.Attributes[name]
		d.putAttribute(name, "")
		if err := d.assign(name, text); err != nil {
			return invalid("attributes."+name, "%v", err)
		}
	}
	return nil
}

// requested returns the custom resource that an attribute is the request for.
func (d *draft) requested(attribute string) (events.ResourceName, bool) {
	if !isRequestAttribute(attribute) {
		return "", false
	}
	name := lower(events.ResourceName(attribute[len(requestAttribute):]))
	_, asked := d.whole.Resources[name]
	return name, asked || d.hasResource(name)
}

const requestAttribute = "Request"

func isRequestAttribute(name string) bool {
	return len(name) > len(requestAttribute) && strings.EqualFold(name[:len(requestAttribute)], requestAttribute)
}

func (d *draft) step(step events.TransformStep) error {
	text := events.SpliceAttributes(step.Value, d.ad.Text)
	switch step.Action {
	case events.ActionDefault:
		if d.has(step.Attribute) {
			return nil
		}
	case events.ActionEvalSet:
		text = events.Expression(d.judge(d.ad, text).String())
	case events.ActionCopy:
		if text = d.ad.Text(string(step.Value)); text == "" {
			return nil
		}
	case events.ActionSet, events.ActionDelete:
	}
	return cmp.Or(d.work.take(len(text)), d.assign(step.Attribute, text))
}

// has reports whether the job gives an attribute. A field's default does not count.
func (d *draft) has(attribute string) bool {
	f := events.FieldOfAttribute(attribute)
	if f == nil {
		return d.ad.Text(attribute) != ""
	}
	return slices.ContainsFunc([]*events.Field{f, f.Alternative()}, func(f *events.Field) bool {
		return f != nil && (f.SetIn(d.own) || d.cluster != nil && f.SetIn(&d.cluster.Common))
	})
}

// assign gives an attribute an expression, or deletes it if that is empty.
func (d *draft) assign(attribute string, text events.Expression) (err error) {
	defer d.refresh()
	d.changed = true
	if f := events.FieldOfAttribute(attribute); f != nil {
		return d.assignField(f, attribute, text)
	}
	resource, isRequest := d.requested(attribute)
	if !isRequest {
		d.putAttribute(attribute, text)
		return nil
	}
	var amount int64
	if text != "" {
		amount, err = wholeAmount(d.judge(d.ad, text))
	}
	d.unshare(events.FieldNamed("resources"))
	*d.own = *d.own.Edited(&events.JobEdit{Resources: map[events.ResourceName]int64{resource: amount}})
	return err
}

func wholeAmount(value classad.Value) (int64, error) {
	n, ok := value.Number()
	if !ok || !(n >= 0 && n <= events.MaxAmount) {
		return 0, fmt.Errorf("%s is not an amount that can be requested", value)
	}
	return int64(math.Ceil(n)), nil
}

func (d *draft) putAttribute(name string, text events.Expression) {
	if text == "" {
		d.unshare(events.FieldNamed("attributes"))
	}
	*d.own = *d.own.Edited(&events.JobEdit{Attributes: map[string]events.Expression{name: text}})
}

func (d *draft) assignField(f *events.Field, attribute string, text events.Expression) error {
	other := f.Alternative()
	for _, f := range []*events.Field{f, other} {
		if f != nil {
			d.unshare(f)
			f.In(d.own).SetZero()
		}
	}
	switch {
	case text == "":
	case f.Kind == events.KindExpression:
		f.In(d.own).SetString(string(text))
	case other == nil || other.Kind != events.KindExpression:
		return submitfile.SetAttribute(d.own, attribute, d.judge(d.ad, text))
	default:
		value, constant := d.State.Expressions.Parse(text).Constant()
		if !constant {
			other.In(d.own).SetString(string(text))
			return nil
		}
		amount, err := wholeAmount(value)
		f.In(d.own).SetInt(amount)
		return err
	}
	return nil
}

// unshare lets the entry have less of a field than the cluster's entries share.
func (d *draft) unshare(f *events.Field) {
	if d.cluster != nil {
		d.cluster.Unshare(f)
	}
}
