package classad_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/need"
)

type conformanceCase struct {
	Expr, My, Target, Type string
	Value                  any
}

func TestConformance(t *testing.T) {
	data, err := os.ReadFile(need.Shared(t, "conformance/classad.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	cases := 0
	for line := range bytes.Lines(data) {
		var want conformanceCase
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		got := conformanceCase{Expr: want.Expr, My: want.My, Target: want.Target, Type: "parse_error"}
		if e, err := classad.Parse(want.Expr); err == nil {
			v := e.Eval(&classad.Env{My: mustParseAd(t, want.My), Target: mustParseAd(t, want.Target)})
			got.Type, got.Value = v.Kind().String(), asJSON(v)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", want.Expr, diff)
		}
		cases++
	}
	if cases == 0 {
		t.Fatal("no cases")
	}
}

// asJSON returns v as encoding/json would have decoded it.
func asJSON(v classad.Value) any {
	if b, ok := v.Bool(); ok {
		return b
	}
	if f, ok := v.Number(); ok {
		return f
	}
	if s, ok := v.Text(); ok {
		return s
	}
	items, ok := v.Items()
	if !ok {
		return nil
	}
	list := []any{}
	for _, item := range items {
		list = append(list, asJSON(item))
	}
	return list
}

func mustParse(tb testing.TB, text string) *classad.Expr {
	tb.Helper()
	e, err := classad.Parse(text)
	if err != nil {
		tb.Fatalf("%.200s: %v", text, err)
	}
	return e
}

func mustParseAd(tb testing.TB, text string) *classad.Ad {
	tb.Helper()
	ad, err := classad.ParseAd(text)
	if err != nil {
		tb.Fatalf("%.200s: %v", text, err)
	}
	return ad
}
