package classad_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

func TestString(t *testing.T) {
	for text, want := range map[string]string{
		`(target.Arch=="x")&&my.a isnt UNDEFINED`: `(TARGET.Arch == "x") && MY.a =!= undefined`,
		"1-2*-3 - - 4":              "1 - 2 * -3 - - 4",
		"a?b?:c:{1,x}[0]":           "a ? b ?: c : {1, x}[0]",
		"['a b'=1;'true'=.c].'a b'": "['a b' = 1; 'true' = .c].'a b'",
		"StrCat( 1e3 /* c */ ,.5 )": "StrCat(1000.0, 0.5)",
	} {
		if got := mustParse(t, text).String(); got != want {
			t.Errorf("%s printed as %s, want %s", text, got, want)
		}
	}
}

// randomText fills each @ of a random template with a smaller expression.
func randomText(r *rand.Rand, depth int) string {
	pick := func(choices string) string {
		fields := strings.Fields(choices)
		return fields[r.IntN(len(fields))]
	}
	if depth == 0 {
		return pick(`0 1 -3 2.5 1e-9 true false undefined error "a" "\n\"" Memory MY.Twice TARGET.Half Gpu0 .Owner 'a-b'`)
	}
	template := pick(`@~@ @~@ @~@ @~@~@ (@) (@) -_@ !@ +@ @_?_@_:_@ @_?:_@ {@,@} {@}[@] [a=@;b=a].b @_.Gb strcat(@,@) isError(@)`)
	var text strings.Builder
	for _, c := range template {
		switch c {
		case '@':
			text.WriteString(randomText(r, r.IntN(depth)))
		case '~':
			text.WriteString(" " + pick("|| && | ^ & == != =?= is isnt < <= > >= << >> >>> + - * / %") + " ")
		case '_':
			text.WriteByte(' ')
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}

func TestPrintedExpressionsParseBack(t *testing.T) {
	r, env := rand.New(rand.NewPCG(1, 2)), testEnv(t)
	for range 5000 {
		checkRoundTrip(t, mustParse(t, randomText(r, 5)), *env)
	}
}

func TestPrintedValuesParseBack(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := make([]byte, r.IntN(8))
		for i := range text {
			text[i] = byte(r.IntN(256))
		}
		for _, v := range []classad.Value{
			classad.String(string(text)),
			classad.Int(r.Int64() - r.Int64()),
			classad.Real(math.Ldexp(r.Float64()-0.5, r.IntN(2100)-1080)),
		} {
			if got, _ := mustParse(t, classad.Literal(v).String()).Constant(); got != v {
				t.Fatalf("%s came back as %s", v, got)
			}
		}
	}
}
