package classad_test

import (
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

func TestParseAdForms(t *testing.T) {
	const want = `[Foo = 3; Bar = "a\\n"; Moo = Foo =!= undefined]`
	for _, text := range []string{
		want,
		"\uFEFF\r\n[\r\n Foo = 3;\r\n Bar = \"a\\\\n\";\r\n Moo = Foo isnt Undefined;\r\n]\r\n",
		"\uFEFF# a note\r\nFoo = 3\r\n\r\n\tBar=\"a\\n\"\r\nMoo = Foo =!= UNDEFINED",
	} {
		if got := mustParseAd(t, text).String(); got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestParseAdErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\nb 2\n":    `line 2, column 3: expected "=", found "2"`,
		"[a = 1;\n b = ]": `line 2, column 6: expected a value, found "]"`,
		"[a = 1":          `column 7: expected ";" or "]", but the text ends`,
	} {
		if _, err := classad.ParseAd(text); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAdKeepsOrderAndSpelling(t *testing.T) {
	var ad classad.Ad
	for i, name := range []string{"Zed", "gone", "Abe", "ZED"} {
		ad.SetValue(name, classad.Int(int64(i)))
	}
	ad.Delete("GONE")
	ad.Delete("never")
	if got := ad.String(); got != "[ZED = 3; Abe = 2]" || ad.Len() != 2 {
		t.Errorf("got %s, of length %d", got, ad.Len())
	}
	if e, ok := ad.Get("aBE"); !ok || e.String() != "2" {
		t.Errorf("Get gave %v, %v", e, ok)
	}
}

func TestAStoredNestedAdBelongsToItsNewAd(t *testing.T) {
	host := mustParseAd(t, "Memory = 2")
	host.SetValue("Gpus", mustParse(t, "{[m = MY.Memory]}").Eval(nil))
	env := &classad.Env{My: mustParseAd(t, "Memory = 1"), Target: host}
	if got := mustParse(t, "Gpus[0].m").Eval(env); got != classad.Int(2) {
		t.Errorf("got %s", got)
	}
}
