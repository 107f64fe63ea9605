package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// TestExamples runs each example as its opening comment says, and checks that
// what it is there to show comes in order.
func TestExamples(t *testing.T) {
	t.Parallel()
	for files, want := range map[string]struct {
		code  int
		shows []string
	}{
		"tour":                      {0, []string{"11 jobs submitted", "1.10 started"}},
		"idle-claims":               {0, []string{"1.0 started", "1.1 started"}},
		"exhausted-slot":            {0, []string{"1.3 started", "succeeded", "1.4 started"}},
		"fair-turn fair-turn-later": {0, []string{"2.0 started"}},
		strings.Repeat("waiting-gang ", 5) + "waiting-gang-other": {0, []string{"6.0 started", "4.0 started"}},
		"licence-limit licence-limit-fits licence-limit":          {1, []string{"1.0 can never run", "3.0 can never run", "2.0 started"}},
	} {
		t.Run(strings.Fields(files)[0], func(t *testing.T) {
			t.Parallel()
			args := []string{"up", "--exit-when-done", "--data", pool.Dir(t), "--listen", "127.0.0.1:0"}
			if strings.HasPrefix(files, "fair-turn") {
				args = append(args, "--config", filepath.Join(need.Checkout(), "docs", "examples", "fair-turn.conf"))
			}
			for name := range strings.FieldsSeq(files) {
				args = append(args, filepath.Join(need.Checkout(), "docs", "examples", name+".sub"))
			}
			up := pool.Spawn(t, []string{"EXAMPLE_SECONDS=0.5"}, args...)
			if code := up.Wait(t); code != want.code {
				t.Errorf("exit code = %d, want %d", code, want.code)
			}
			rest := strings.Join(strings.Fields(up.Output()), " ")
			for _, text := range want.shows {
				var found bool
				if _, rest, found = strings.Cut(rest, text); !found {
					t.Fatalf("the output lacks %q, or has it too early", text)
				}
			}
		})
	}
}
