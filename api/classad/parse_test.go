package classad_test

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "column 1: expected a value, but the text ends",
		"(1 + 2":                   `column 7: expected ")", but the text ends`,
		`Arch = "x"`:               `column 6: expected an operator or the end, found "="; to compare, use ==`,
		"Memory > 2GB":             `column 10: "2GB" is not a number`,
		`"é" == “x”`:               "column 8: unexpected character '“'",
		`a == "open`:               `column 6: this " has no closing "`,
		"1 /* 2":                   "column 3: this comment has no closing */",
		"a &&\r\n  || b":           `line 2, column 3: expected a value, found "||"`,
		"9223372036854775808":      "column 1: the number 9223372036854775808 is too large",
		"a.true":                   `column 3: expected an attribute name, found "true"`,
		"[a = 1 b = 2]":            `column 8: expected ";" or "]", found "b"`,
		"a ? b":                    `column 6: expected ":", but the text ends`,
		strings.Repeat("1", 65537): "the expression is 65537 bytes long, and the limit is 64 KiB",
	} {
		if _, err := classad.Parse(text); err == nil || err.Error() != want {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	for _, level := range [][2]string{
		{"(", ")"}, {"!", ""}, {"{", "}"}, {"f(", ")"}, {"[a=", "]"}, {"", ".a"}, {"", "[0]"}, {"a?b:", ""}, {"a?:", ""},
	} {
		nest := func(n int) string { return strings.Repeat(level[0], n) + "x" + strings.Repeat(level[1], n) }
		checkRoundTrip(t, mustParse(t, nest(200)), classad.Env{})
		for _, n := range []int{201, 15000} {
			if _, err := classad.Parse(nest(n)); err == nil || !strings.Contains(err.Error(), "200 levels") {
				t.Errorf("%d levels of %s: got %v", n, level, err)
			}
		}
	}
}

func TestFlatChainIsNotDeep(t *testing.T) {
	e := mustParse(t, "1"+strings.Repeat("+1", 32000))
	if v := e.Eval(nil); v != classad.Int(32001) {
		t.Errorf("got %s", v)
	}
	checkRoundTrip(t, e, classad.Env{})
}

func TestParseOld(t *testing.T) {
	for text, want := range map[string]string{
		`"ab\"cd\ef"`:       `ab"cd\ef`,
		`"C:\new\" ` + "\t": `C:\new\`,
		`"\\1\b"`:           `\\1\b`,
	} {
		e, err := classad.ParseOld(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := mustParse(t, e.String()).Eval(nil); got != classad.String(want) {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
