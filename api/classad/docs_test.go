package classad_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestManualExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/classads.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("(?m)^\\| `([^`]+)` \\| `([^`]+)` \\|$").FindAllStringSubmatch(string(page), -1)
	if len(rows) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, row := range rows {
		if got := mustParse(t, strings.ReplaceAll(row[1], `\|`, "|")).Eval(nil).String(); got != row[2] {
			t.Errorf("%s is %s, and the page says %s", row[1], got, row[2])
		}
	}
}
