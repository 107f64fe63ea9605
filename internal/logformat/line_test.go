package logformat

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

// allTypes reads the event types from their source, so that none is forgotten here.
func allTypes(t *testing.T) (types []events.Type) {
	t.Helper()
	for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), "../../events/types.go", nil, 0))(t)) {
		if literal, ok := node.(*ast.BasicLit); ok && events.Type(strings.Trim(literal.Value, `"`)).New() != nil {
			types = append(types, events.Type(strings.Trim(literal.Value, `"`)))
		}
	}
	if len(types) == 0 {
		t.Fatal("found no event types")
	}
	return types
}

// scramble sets every stored field of a value, but for one in skip if that is not 0.
func scramble(v reflect.Value, random *rand.Rand, skip int) {
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Unix(random.Int64N(1<<32), random.Int64N(1e9)).UTC()
		return
	case *events.Target:
		*target = events.ClusterID(1 + random.IntN(100)).Target()
		return
	case *events.JobID:
		*target = events.JobID{Cluster: events.ClusterID(1 + random.IntN(100)), Proc: random.IntN(100)}
		return
	}
	if v.Kind() != reflect.Struct && skip > 0 && random.IntN(skip) == 0 {
		return
	}
	fresh := func(t reflect.Type) reflect.Value {
		v := reflect.New(t).Elem()
		scramble(v, random, skip)
		return v
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("json") != "-" {
				scramble(value, random, skip)
			}
		}
	case reflect.Pointer:
		v.Set(fresh(v.Type().Elem()).Addr())
	case reflect.Slice:
		v.Set(reflect.Append(v, fresh(v.Type().Elem())))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(fresh(v.Type().Key()), fresh(v.Type().Elem()))
	case reflect.String:
		pieces := []string{"a", "Bc", `\`, `"`, "\n\x00", "é🐓", "<&\u2028", `,"data":`, chainMember, "\xff", " "}
		v.SetString(pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float64:
		v.SetFloat(random.NormFloat64() * float64(random.Int64()>>random.IntN(64)) / 1e9)
	case reflect.Uint64:
		v.SetUint(random.Uint64() >> random.IntN(64))
	default:
		v.SetInt(int64(random.Uint64()) >> random.IntN(64))
	}
}

func TestLinesAreThoseOfEncodingJSON(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range allTypes(t) {
		for round := range 100 {
			e := logtest.Numbered(0, kind.New())[0]
			scramble(reflect.ValueOf(e.Data).Elem(), random, round%4)
			scramble(reflect.ValueOf(&e.Actor).Elem(), random, 0)
			enc, plain := NewEncoder(), NewEncoder()
			check(t, enc.encode(&e))
			check(t, plain.json.Encode(e))
			line := bytes.TrimSpace(enc.buf.Bytes())
			if enc.buf.String() != plain.buf.String() {
				t.Fatalf("wrote\n%s, want\n%s", line, &plain.buf)
			}
			var got, want events.Event
			check(t, decodeLine(line, 1, &got))
			check(t, json.Unmarshal(line, &want))
			if !reflect.DeepEqual(want, got) {
				t.Fatalf("reading %s:\n%s", line, cmp.Diff(want, got))
			}
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	evs := logtest.Life()
	body, err := NewEncoder().Encode(0, evs)
	check(b, err)
	commit := &Commit{First: 1, End: Position{Seq: events.Seq(len(evs))}, lines: body.Bytes[:body.split], secrets: body.Bytes[body.split:]}
	for b.Loop() {
		must(commit.Events())(b)
	}
	b.ReportMetric(float64(b.N*len(evs))/b.Elapsed().Seconds(), "events/s")
}
