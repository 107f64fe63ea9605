package macro

import (
	"strings"
	"testing"
)

func TestSelfReference(t *testing.T) {
	wantExpansions(t, tableOf(t, `
A = x
A = $(a)y$(LATE)
A = $(A)z
LATE = !
FIRST = $(FIRST) one
N = $(N:5)
N = $(N:6)
INNER = 2
INNER = $(NOPE:$(INNER)) $INT($(INNER)) $$(INNER)
MY.A = "$(A)"
`), map[string]string{
		"$(A)": "xy!z", "$(FIRST)": "one", "$(N)": "5", "$(INNER)": "2 2 $$(INNER)", "$(MY.A)": `"xy!z"`,
	})
}

func TestAFunctionOfTheEarlierValue(t *testing.T) {
	wantExpansions(t, tableOf(t, "N = 2 * 3\nN = $INT(N)\nN = $INT(N,%03d)\nF = a/b.txt\nF = $Fn(F).out"),
		map[string]string{"$(N)": "006", "$(F)": "b.out"})
}

func TestSelfReferenceCannotGrowWithoutBound(t *testing.T) {
	for _, line := range []string{"A = $(A)$(A)\n", "A = $(A) one more word\n"} {
		err := (&Reader{Table: &Table{}}).ReadString("f", "A = x\n"+strings.Repeat(line, 100_000))
		wantError(t, err, "A: runaway macro: the value grows too large by repeating itself")
	}
}
