package macro

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// tableOf reads text as the file "f".
func tableOf(tb testing.TB, text string) *Table {
	tb.Helper()
	table := &Table{Dir: "/home/lab", Getenv: func(name string) (string, bool) {
		value, ok := map[string]string{"HOME": "/home/alice", "EMPTY": "", "TRICK": "$(A)"}[name]
		return value, ok
	}}
	if err := (&Reader{Table: table}).Read("f", strings.NewReader(text)); err != nil {
		tb.Fatal(err)
	}
	return table
}

func wantExpansions(t *testing.T, table *Table, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got, err := table.Expand(text, Pos{"f", 99}); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %q", text, got, err, want)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %.300v\nwant %s", err, want)
	}
}

func TestExpand(t *testing.T) {
	wantExpansions(t, tableOf(t, "A = 1\nB = $(a)$(C)\nC = late\nEMPTY =\nv1 = nested\nMY.Tag = t"), map[string]string{
		"$(b)":                   "1late",
		"[$(NOPE)]":              "[]",
		"$(NOPE:x) $(A:x)":       "x 1",
		"$(EMPTY:x)":             "x",
		"$(NOPE:$(NEITHER:a:b))": "a:b",
		"$(NOPE:(1 + 2))":        "(1 + 2)",
		"$(v$(A))":               "nested",
		"$(my.tag)":              "t",
		"$(DOLLAR)(A)":           "$(A)",
		"$$(A) $$(A:x)":          "$$(A) $$(A:x)",
		"$$([Memory * $(A)])":    "$$([Memory * 1])",
		"$(date +%H:%M $(A))":    "$(date +%H:%M 1)",
		"$((1 + $(A)))":          "$((1 + 1))",
		"$A ${A} $foo(A) $() $":  "$A ${A} $foo(A) $() $",
		"$(A $(A)":               "$(A 1",
	})
}

func TestRunawayMacrosAreRefused(t *testing.T) {
	chain := func(leaf, link string, n int) string {
		text := "M0 = " + leaf + "\n"
		for i := range n {
			text += fmt.Sprintf("M%d = %s\n", i+1, strings.ReplaceAll(link, "@", "M"+strconv.Itoa(i)))
		}
		return text + fmt.Sprintf("X = $(M%d)", n)
	}
	for name, tc := range map[string]struct{ text, want string }{
		"loop":                {"X = $(A)\nA = $(B)\nB = $(A)", "f:1: X: runaway macro: a loop, A (f:2) -> B (f:3) -> A"},
		"loop in a function":  {"X = $INT(X)", "a loop, X (f:1) -> X"},
		"size":                {chain(strings.Repeat("x", 1000), "$(@)$(@)", 40), "f:42: X: runaway macro: the value grows past the limit of 16 MiB"},
		"time":                {chain("", "$(@)$(@)", 60), "too many steps"},
		"time in functions":   {chain("1 + 1", "$INT(@) - $INT(@)", 60), "too many steps"},
		"depth":               {chain("x", "$(@)", 300), "nested past the limit of 200 levels"},
		"discarded expansion": {chain(strings.Repeat("x", 1<<20), "$SUBSTR(@,0,0)$SUBSTR(@,0,0)", 30), "too many steps"},
	} {
		t.Run(name, func(t *testing.T) {
			table := tableOf(t, tc.text+"\nFINE = $(NOPE:yes)")
			_, _, err := table.Get("X")
			wantError(t, err, tc.want)
			if !errors.Is(err, ErrRunaway) {
				t.Errorf("%v is not ErrRunaway", err)
			}
			wantExpansions(t, table, map[string]string{"$(FINE)": "yes"})
		})
	}
}

func TestManyLargeExpansionsAreRefusedAndManySmallOnesAreNot(t *testing.T) {
	table := tableOf(t, "A = $(E)$(E)\nLARGE = "+strings.Repeat("$(A)", 50_000))
	for range 1_000_000 {
		if _, _, err := table.Get("A"); err != nil {
			t.Fatal(err)
		}
	}
	passed := 0
	for ; passed < 1000; passed++ {
		if _, _, err := table.Get("LARGE"); err != nil {
			break
		}
	}
	if passed == 0 || passed > 20 {
		t.Errorf("%d large expansions passed; want a few", passed)
	}
}

func BenchmarkExpand100000Rows(b *testing.B) {
	table := tableOf(b, "dir = out/$(Cluster:1)\narguments = --in $(file) --out $(dir)/$Fn(file).$INT(Process,%05d).txt --seed $(Process)")
	file, process := table.Live("file"), table.Live("Process")
	for b.Loop() {
		for row := range 100_000 {
			process.Raw = strconv.Itoa(row)
			file.Raw = "data/sample" + process.Raw + ".fastq"
			if _, _, err := table.Get("arguments"); err != nil {
				b.Fatal(err)
			}
		}
	}
}
