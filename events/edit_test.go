package events_test

import (
	"reflect"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestEveryEditIsOfASpecField(t *testing.T) {
	for field := range reflect.TypeFor[events.JobEdit]().Fields() {
		want := field.Type
		if want.Kind() == reflect.Pointer {
			want = want.Elem()
		}
		if in, _ := reflect.TypeFor[events.JobSpec]().FieldByName(field.Name); in.Type != want || in.Tag.Get("json") != field.Tag.Get("json") {
			t.Errorf("JobEdit.%s has no like field in JobSpec", field.Name)
		}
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
