package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

func TestRunUsesTheDirectoryThatItsHelpSays(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	here := d.dir(map[string]string{"in": "x"})
	check := func(want string, flags ...string) {
		t.Helper()
		script := `if [ "$PWD" = "$_CONDOR_SCRATCH_DIR" ]; then echo scratch; else pwd; fi`
		run := exec.CommandContext(d.Context(), pool.Binary(), slices.Concat([]string{"run"}, flags, []string{"sh", "-c", script})...)
		run.Dir, run.Env = here, pool.Environ(d.Env()...)
		if out, err := run.Output(); string(out) != want+"\n" {
			t.Errorf("with %q it ran in %q (%v), want %s", flags, out, err, want)
		}
	}
	const input, onNear, onFar = "--set=transfer_input_files=in", `--requirements=Machine == "annex"`, `--requirements=Machine == "far"`
	d.host("annex", "lab", 1)
	check(here)
	check("scratch", "--scratch")
	check(here, input)
	check("scratch", "--scratch", input)

	d.host("far", "far-away", 1)
	for _, host := range []string{onNear, onFar} {
		check("scratch", host)
		check("scratch", host, input)
		check(here, host, "-C", ".")
	}
	if out := d.Run("run", "-C", "/no/such", "true"); out.Code != 125 || !strings.Contains(out.Stderr, "cannot enter the initial directory /no/such") {
		t.Errorf("in a missing directory: %+v", out)
	}
}
