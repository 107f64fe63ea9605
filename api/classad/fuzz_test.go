package classad_test

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/api/classad"
)

// FuzzExpr checks that no text panics, and that whatever parses prints as text
// with the same meaning. The seeds are the cases of this package's own tables.
func FuzzExpr(f *testing.F) {
	for _, c := range readCases(f) {
		f.Add(c.expr)
	}
	f.Add("A = 1\r\n# note\nB = \"c:\\dir\\\"\n")
	my, target := mustParseAd(f, jobAd), mustParseAd(f, hostAd)
	f.Fuzz(func(t *testing.T, text string) {
		if ad, err := classad.ParseAd(text); err == nil {
			if again := mustParseAd(t, ad.String()); again.String() != ad.String() {
				t.Fatalf("the ad %s came back as %s", ad, again)
			}
		}
		for _, parse := range []func(string) (*classad.Expr, error){classad.Parse, classad.ParseOld} {
			if e, err := parse(text); err == nil {
				checkRoundTrip(t, e, classad.Env{My: my, Target: target, Now: time.Unix(1e9, 0).UTC()})
			}
		}
	})
}

func checkRoundTrip(t interface{ Fatalf(string, ...any) }, e *classad.Expr, env classad.Env) {
	again, err := classad.Parse(e.String())
	if err != nil || again.String() != e.String() {
		t.Fatalf("%s came back as %v, %v", e, again, err)
	}
	v := e.Eval(&env)
	if w := again.Eval(&env); v.String() != w.String() {
		t.Fatalf("%s gave %s, and %s after printing", e, v, w)
	}
	if c, ok := e.Constant(); ok && c.String() != v.String() {
		t.Fatalf("%s is the constant %s, but gave %s", e, c, v)
	}
	if len(e.Clauses()) == 0 {
		t.Fatalf("%s has no clauses", e)
	}
}
