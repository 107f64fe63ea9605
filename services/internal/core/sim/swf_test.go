package sim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	first  = "1 0 5 100 4 -1 -1 2 600 -1 1 7 1 -1 -1 -1 -1 -1"
	second = "2 30.5 5 50 4 -1 -1 -1 -1 -1 1 8 1 -1 -1 -1 -1 -1"
)

func TestReadTakesFilesAsTheyAreSaved(t *testing.T) {
	want := []Job{{Submit: 0, Run: 100, Estimate: 600, Width: 2, User: 7}, {Submit: 30.5, Run: 50, Width: 4, User: 8}}
	for name, text := range map[string]string{
		"clean":        "; a comment\n" + first + "\n" + second + "\n",
		"Windows":      "\uFEFF" + first + "\r\n\r\n" + second,
		"aligned":      "   " + strings.ReplaceAll(first, " ", "\t ") + " ; the first\n" + second + "  \n\n",
		"out of order": second + "\n" + first,
	} {
		got, err := Read("t.swf", strings.NewReader(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestReadNamesTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"; nothing\n":                             "t.swf: the trace has no jobs",
		first + "\n\n1 2 3":                       "t.swf:3: the line has 3 fields",
		strings.ReplaceAll(first, " ", ","):       "t.swf:1: the line has 1 fields",
		strings.Replace(first, "100", "1,5", 1):   `t.swf:1: field 4 (run time) is "1,5"`,
		strings.Replace(first, "100", "NaN", 1):   `t.swf:1: field 4 (run time) is "NaN"`,
		strings.Replace(first, "600", "1e300", 1): `t.swf:1: field 9 (estimate) is "1e300"`,
		strings.Replace(first, " 2 ", " 2.5 ", 1): "t.swf:1: field 8 (processors requested) is 2.5; use a whole number",
		"; a comment\r" + first + "\r" + second:   "t.swf:1: a line ends in CR alone",
		first + "\n" + strings.Repeat("1", 1<<17): "t.swf:2: the line is longer than 64 KiB",
	} {
		if _, err := Read("t.swf", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReadFileSaysWhenItIsNotCompressed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.swf.gz")
	if err := os.WriteFile(path, []byte(first), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), "not a gzip file") {
		t.Errorf("got %v", err)
	}
}
