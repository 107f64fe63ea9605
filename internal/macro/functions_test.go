package macro

import (
	"maps"
	"slices"
	"testing"
)

const operands = `
A = 1
AREA = 2 * 6
NAME = abcdef
COLOURS = red, green, blue
QUOTED = "a,B"
LOWER = toLower($(QUOTED))
LIST = split($(QUOTED))
FILE = /data/run/sample.tar.gz
RELATIVE = "in/x.txt"
BARE = notes
`

func TestFunctions(t *testing.T) {
	wantExpansions(t, tableOf(t, operands), map[string]string{
		"$ENV(HOME) $ENV(NOPE) [$ENV(EMPTY)]":    "/home/alice UNDEFINED []",
		"$ENV(NOPE:$(A)) $ENV(TRICK)":            "1 $(A)",
		"$INT(AREA) $INT(7.9) $INT($(A) + 1)":    "12 7 2",
		"$INT(AREA,%04d) $INT(AREA,n=%lli%%)":    "0012 n=12%",
		"$INT(AREA,%x) $INT(max({1, 3}))":        "c 3",
		"$INT(9007199254740993)":                 "9007199254740993",
		"$REAL(AREA) $REAL(1/8.0)":               "12 0.125",
		"$REAL(AREA,%.2f) $REAL(AREA,%g)":        "12.00 12.0",
		"$STRING(LOWER) $STRING(NAME,<%7s>)":     "a,b < abcdef>",
		"$EVAL(AREA) $EVAL(QUOTED) $EVAL(2 > 1)": "12 a,B true",
		"$EVAL(size($(LIST)))":                   "2",
		"$CHOICE(A, x, y) $CHOICE(2, COLOURS)":   "y blue",
		"$CHOICE($(A) - 1, $(COLOURS))":          "red",
		"$SUBSTR(NAME, 2) $SUBSTR(NAME, 0, -2)":  "cdef abcd",
		"$SUBSTR(NAME,1,3) $SUBSTR(NAME,-1)":     "bcd f",
		"[$SUBSTR(NAME,4,-3)$SUBSTR(NAME,99)]":   "[]",
	})
}

func TestPathFunctions(t *testing.T) {
	wantExpansions(t, tableOf(t, operands), map[string]string{
		"$Fp(FILE) $Fpb(FILE) $DIRNAME(FILE)":      "/data/run/ /data/run /data/run/",
		"$Fd(FILE) $Fdb(FILE) $Fdd(FILE)":          "run/ run data/run/",
		"$Fn(FILE) $Fx(FILE) $Fxb(FILE)":           "sample.tar .gz gz",
		"$Fpn(FILE) $Fdnx(FILE)":                   "/data/run/sample.tar run/sample.tar.gz",
		"$BASENAME(FILE) $BASENAME(FILE,.tar.gz)":  "sample.tar.gz sample",
		"$F(RELATIVE) $Ff(RELATIVE) $Fw(RELATIVE)": `in/x.txt /home/lab/in/x.txt in\x.txt`,
		"$Fqn(RELATIVE) $Fqa(RELATIVE)":            `"x" 'in/x.txt'`,
		"[$Fp(BARE)$Fd(BARE)$Fx(BARE)$Fn(NOPE)]":   "[]",
		"$Fn(/tmp/simulate.exe) $Fnx($(FILE))":     "simulate sample.tar.gz",
	})
}

func TestRandomFunctionsGiveEveryChoiceAndNoOther(t *testing.T) {
	for text, want := range map[string][]string{
		"$RANDOM_INTEGER(-2, 3, 2)": {"-2", "0", "2"},
		"$RANDOM_INTEGER(1, 2)":     {"1", "2"},
		"$RANDOM_CHOICE(a, b)":      {"a", "b"},
		"$RANDOM_CHOICE(COLOURS)":   {"blue", "green", "red"},
	} {
		table, seen := tableOf(t, operands), map[string]bool{}
		for range 300 {
			value, err := table.Expand(text, Pos{})
			if err != nil {
				t.Fatal(err)
			}
			seen[value] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) || !table.Random {
			t.Errorf("%s gave %q, random %v", text, got, table.Random)
		}
	}
}

func TestFunctionErrors(t *testing.T) {
	table := tableOf(t, operands)
	for text, want := range map[string]string{
		"$INT(NAME)":            `f:7: $INT(NAME): "abcdef" does not evaluate to a number`,
		"$Fn($REAL(1/0))":       `f:7: $REAL(1/0): "1/0" does not evaluate to a number`,
		"$INT(1e30)":            "too large for an integer",
		"$INT(A,%s)":            "needs exactly one conversion, such as %d",
		"$INT(A,%d%d)":          "needs exactly one conversion",
		"$INT(A,%999999999d)":   "needs exactly one conversion",
		"$STRING(A,plain)":      "needs exactly one conversion, such as %s",
		"$CHOICE(3, COLOURS)":   "there is no item 3 in a list of 3",
		"$CHOICE(0, NOPE)":      "there is no list named NOPE",
		"$SUBSTR(NAME)":         "needs 1 or 2 numbers",
		"$RANDOM_CHOICE()":      "the list is empty",
		"$RANDOM_INTEGER(2, 1)": "min <= max",
		"$RANDOM_INTEGER(0, 9223372036854775807)": "the range is too wide",
	} {
		_, err := table.Expand(text, Pos{"f", 7})
		wantError(t, err, want)
	}
}
