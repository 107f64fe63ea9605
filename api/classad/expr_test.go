package classad_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

func TestConstant(t *testing.T) {
	for text, want := range map[string]string{
		"2 * 1024": "2048", `toUpper("a")`: `"A"`, "[a = 1; b = a].b": "1", "1 / 0": "error",
		"a": "", "[a = b].a": "", "time()": "", "random(1)": "", `eval("1")`: "", "formatTime(0)": "", "MY": "",
	} {
		if v, ok := mustParse(t, text).Constant(); ok != (want != "") || ok && v.String() != want {
			t.Errorf("%s: got %s, %v", text, v, ok)
		}
	}
}

func TestClauses(t *testing.T) {
	for text, want := range map[string]string{
		"((a) && (b && (c || d && e))) && !f": "[a b c || d && e !f]",
		"a && b || c":                         "[a && b || c]",
	} {
		if got := fmt.Sprint(mustParse(t, text).Clauses()); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestReferences(t *testing.T) {
	got := mustParse(t, `A + MY.B + f(target.C.d, a) + [x = 1; y = x + Z].y + .e + MY["g"]`).References()
	want := []classad.Reference{
		{Name: "a"}, {Scope: classad.My, Name: "b"}, {Scope: classad.Target, Name: "c"},
		{Name: "z"}, {Scope: classad.My, Name: "e"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReadsClockAndDynamic(t *testing.T) {
	for text, want := range map[string][2]bool{
		"1 + time()": {true, false}, "MY.currenttime": {true, false}, "[a = formatTime()]": {true, false},
		"eval(s)": {false, true}, "TARGET[s]": {false, true},
		"MY.a + TARGET.b[0]": {}, "formatTime(0)": {},
	} {
		e := mustParse(t, text)
		if got := [2]bool{e.ReadsClock(), e.Dynamic()}; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
