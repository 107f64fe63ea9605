package projection

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/roost-sched/roost/events"
)

// fill gives a value of any type that a spec has, with empty lists and text that is not UTF-8 among them.
func fill(t *rapid.T, v reflect.Value) {
	switch own := v.Addr().Interface().(type) {
	case *time.Time:
		*own = time.Unix(0, rapid.Int64Min(0).Draw(t, "time")).In(time.FixedZone("", 3600))
		return
	case *events.Target:
		*own = events.ClusterID(rapid.IntRange(1, 1000).Draw(t, "parent")).Target()
		return
	}
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(string(rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "text")))
	case v.CanInt():
		v.SetInt(rapid.Int64().Draw(t, "integer"))
	case v.CanFloat():
		v.SetFloat(rapid.Float64Range(0.001, 1e12).Draw(t, "number"))
	case v.Kind() == reflect.Slice:
		n := rapid.IntRange(0, 3).Draw(t, "length")
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(t, v.Index(i))
		}
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for i := range rapid.IntRange(0, 3).Draw(t, "size") {
			value := reflect.New(v.Type().Elem()).Elem()
			fill(t, value)
			v.SetMapIndex(reflect.ValueOf(fmt.Sprint("key", i)).Convert(v.Type().Key()), value)
		}
	default:
		t.Fatalf("the test cannot make a %s", v.Type())
	}
}

func TestPackedSpecIsAsTheLogWouldGiveIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spec, stored events.JobSpec
		for _, field := range reflect.ValueOf(&spec).Elem().Fields() {
			if rapid.Bool().Draw(t, "set") {
				fill(t, field)
			}
		}
		text, err := json.Marshal(&spec)
		if err == nil {
			err = json.Unmarshal(text, &stored)
		}
		if err != nil {
			t.Fatal(err)
		}
		own, err := pack(&spec)
		if err != nil || !reflect.DeepEqual(own.unpack(), &stored) {
			t.Fatalf("%v: it unpacks to\n%+v\nand the log has\n%+v", err, own.unpack(), stored)
		}
	})
}
