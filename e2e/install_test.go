package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// installCommand is the manual's.
const installCommand = "go install -buildvcs=true ."

// cloneScript commits the files of the checkout $1 as they are, and clones that.
const cloneScript = `set -e
export GIT_CONFIG_GLOBAL=$PWD/gitconfig
git config --global user.name alice
git config --global user.email alice@example.org
git init --quiet --bare repository
(export GIT_DIR=$PWD/repository GIT_WORK_TREE=$1 && cd "$1" && git add --all && git commit --quiet --message Release && git tag v0.99.0)
git clone --quiet repository clone
git -C clone rev-parse HEAD`

func TestTheManualsInstallFromACloneNamesItsCommitAndRunsAJob(t *testing.T) {
	t.Parallel()
	need.Program(t, "git")
	for _, page := range []string{"README.md", "docs/operations.md", "docs/tutorial.md"} {
		if !strings.Contains(string(pool.Must(os.ReadFile(filepath.Join(need.Checkout(), page))).Or(t)), installCommand) {
			t.Errorf("%s does not say %q", page, installCommand)
		}
	}
	dir := pool.Dir(t)
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		// With -trimpath, the clone reuses what was compiled in the checkout.
		cmd.Dir, cmd.Env = dir, pool.Environ("GOBIN="+dir, "GOFLAGS=-buildvcs=false -trimpath -ldflags=-s")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	commit := run("sh", "-c", cloneScript, "sh", need.Checkout())
	run("sh", "-c", "cd clone && "+installCommand)

	roost := filepath.Join(dir, "roost")
	for _, arg := range []string{"version", "--version"} {
		if got := run(roost, arg); !strings.HasPrefix(got, "roost version v0.99.0 ") || !strings.HasSuffix(got, "commit "+commit[:12]) {
			t.Errorf("roost %s printed %q at commit %s", arg, got, commit)
		}
	}
	var build struct{ Version, Commit string }
	if err := json.Unmarshal([]byte(run(roost, "version", "--json")), &build); err != nil || build.Version != "v0.99.0" || build.Commit != commit {
		t.Errorf("got %+v, %v", build, err)
	}
	pool.WriteFile(t, dir, "job.sub", "executable = /bin/echo\narguments = installed\noutput = job.out\nqueue\n")
	run(roost, "up", "--data", "data", "--listen", "127.0.0.1:0", "--exit-when-done", "job.sub")
	if got := pool.Lines(filepath.Join(dir, "job.out")); len(got) != 1 || got[0] != "installed" {
		t.Errorf("the job printed %q", got)
	}
}
