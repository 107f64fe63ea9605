package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// lesson is a command of the tutorial, and what the page shows of its output.
type lesson struct{ command, shows string }

func lessonsOf(page string) (lessons []lesson) {
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1) {
		inDocument := false
		for line := range strings.Lines(block[1]) {
			switch command, typed := strings.CutPrefix(line, "$ "); {
			case inDocument:
				lessons[len(lessons)-1].command += line
				inDocument = line != "EOF\n"
			case typed:
				lessons, inDocument = append(lessons, lesson{command: command}), strings.Contains(line, "<<'EOF'")
			default:
				lessons[len(lessons)-1].shows += line
			}
		}
	}
	return lessons
}

// matches lets an ellipsis stand for any text, and the page's user and host for any others.
func (l lesson) matches(output string) bool {
	words := regexp.QuoteMeta(strings.Join(strings.Fields(l.shows), " "))
	pattern := strings.NewReplacer("… …", ".*", "…", ".*", "alice", `\S+`, "lab1", `\S+`).Replace(words)
	return regexp.MustCompile("^" + pattern + "$").MatchString(strings.Join(strings.Fields(output), " "))
}

// The tutorial's install line is run by the test of the manual's install.
func TestTutorialDoesWhatItShows(t *testing.T) {
	t.Parallel()
	lessons := lessonsOf(string(pool.Must(os.ReadFile(filepath.Join(need.Checkout(), "docs", "tutorial.md"))).Or(t)))
	if len(lessons) < 10 || lessons[0].command != "roost up\n" {
		t.Fatalf("the tutorial does not begin by starting a pool: %q", lessons)
	}
	p := pool.Up(t)
	for _, l := range lessons[1:] {
		cmd := exec.CommandContext(p.Context(), "sh", "-ec", l.command)
		cmd.Dir, cmd.Env = p.Dir, pool.Environ("ROOST_DATA="+p.Data, "PATH="+filepath.Dir(pool.Binary())+":"+os.Getenv("PATH"))
		if output, err := cmd.CombinedOutput(); err != nil || !l.matches(string(output)) {
			t.Fatalf("$ %sgives %v:\n%s\nbut the page shows:\n%s", l.command, err, output, l.shows)
		}
	}
}
