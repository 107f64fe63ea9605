package condor

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/internal/need"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

// shellWord is a word of a command line, bare or in single quotes.
var shellWord = regexp.MustCompile(`'[^']*'|\S+`)

// run runs a command line that needs no pool.
func run(t *testing.T, line string) (stdout, stderr string, status int) {
	t.Helper()
	words := shellWord.FindAllString(line, -1)
	for i := range words {
		words[i] = strings.Trim(words[i], "'")
	}
	var out, problems strings.Builder
	status = Run(t.Context(), words[0], words[1:], Process{Stdout: &out, Stderr: &problems})
	return out.String(), problems.String(), status
}

// inDir runs the test in a new directory with one file.
func inDir(t *testing.T, name, text string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTranscript(t *testing.T) {
	transcript := need.Shared(t, filepath.Join("conformance", "commands", "transcript.txt"))
	text, err := os.ReadFile(transcript)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(transcript))
	runs := regexp.MustCompile(`(?ms)^\$ (.*?)\n(.*?\[exit \d+\])$`).FindAllStringSubmatch(string(text), -1)
	if len(runs) == 0 || len(runs) != strings.Count(string(text), "[exit ") {
		t.Fatalf("found %d commands", len(runs))
	}
	for _, parts := range runs {
		stdout, stderr, status := run(t, parts[1])
		if got := fmt.Sprintf("%s%s[exit %d]", stdout, stderr, status); got != parts[2] {
			t.Errorf("%s\ngot:\n%q\nwant:\n%q", parts[1], got, parts[2])
		}
	}
}
