package events

import (
	"os"
	"regexp"
	"testing"
)

func TestEveryTypeHasARowAndASentence(t *testing.T) {
	source, err := os.ReadFile("types.go")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`Type = "(.+)"`).FindAllSubmatch(source, -1)
	if len(names) != len(Types()) {
		t.Errorf("%d types have a name, and %d a row", len(names), len(Types()))
	}
	for _, kind := range Types() {
		// The sentence of this one is its reason.
		if Describe(kind.New()) == "" && kind != TypeJobLogFailed {
			t.Errorf("%s has no sentence", kind)
		}
	}
}
