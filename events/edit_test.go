package events_test

import (
	"reflect"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestTheTableHasEveryFieldOfSpecsAndEdits(t *testing.T) {
	rows, editable := 0, 0
	for f := range events.Fields() {
		rows++
		inSpec := f.In(new(events.JobSpec)).Type()
		if f.Kind == 0 || f.InPlaceOf != "" && f.Alternative() == nil {
			t.Errorf("%s has no kind, or is in place of no earlier field", f.Name)
		}
		if f.Edit == events.NoEdit {
			continue
		}
		editable++
		if inEdit := f.InEdit(new(events.JobEdit)).Type(); inEdit != reflect.PointerTo(inSpec) && inEdit != inSpec {
			t.Errorf("%s is a %v in a spec and a %v in an edit", f.Name, inSpec, inEdit)
		}
	}
	if n := reflect.TypeFor[events.JobSpec]().NumField(); n != rows {
		t.Errorf("JobSpec has %d fields, and the table %d rows", n, rows)
	}
	if n := reflect.TypeFor[events.JobEdit]().NumField(); n != editable {
		t.Errorf("JobEdit has %d fields, and the table %d rows that can be edited", n, editable)
	}
}

func TestEdited(t *testing.T) {
	spec := &events.JobSpec{Priority: 3, RequestMemoryExpr: "2 * Size", Attributes: map[string]events.Expression{"Size": "1", "Old": "2", "Kept": "3"}}
	got := spec.Edited(&events.JobEdit{
		Priority: new(0), RequestMemory: new(events.Megabytes(64)), Attributes: map[string]events.Expression{"SIZE": "5", "old": ""},
	})
	want := &events.JobSpec{RequestMemory: 64, Attributes: map[string]events.Expression{"SIZE": "5", "Kept": "3"}}
	if !reflect.DeepEqual(got, want) || spec.Priority != 3 || len(spec.Attributes) != 3 {
		t.Errorf("edited = %+v, and the original is now %+v", got, spec)
	}
}
