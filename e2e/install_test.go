package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// installScript publishes the checkout's files as a tagged repository, and
// installs from that. An overlay takes what would go to the module cache, and
// leaves its paths alone, so that no dependency is compiled again.
const installScript = `set -e
git init --quiet --bare repository
export GIT_CONFIG_GLOBAL=$PWD/gitconfig
git config --global user.name alice
git config --global user.email alice@example.org
git config --global url."file://$PWD/repository".insteadOf https://github.com/roost-sched/roost
(export GIT_DIR=$PWD/repository GIT_WORK_TREE=$1 && cd "$1" && git add --all && git commit --quiet --message Release && git tag v0.99.0)

cache=$(go env GOMODCACHE)
mkdir overlay && mount -t tmpfs tmpfs overlay && mkdir overlay/upper overlay/work
mount -t overlay overlay -o "lowerdir=$cache,upperdir=overlay/upper,workdir=overlay/work" "$cache"
# Go's index of a module would be that of an earlier run, which had the same version.
GODEBUG=goindex=0 GOBIN=$PWD GOPRIVATE=github.com/roost-sched GOSUMDB=off go install github.com/roost-sched/roost@latest`

func TestGoInstallFromGitRunsAJob(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Program(t, "git")
	dir := pool.Dir(t)
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, pool.Environ()
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
		return string(output)
	}
	run(need.Program(t, "unshare"), "--mount", "sh", "-c", installScript, "sh", need.Checkout())

	roost := filepath.Join(dir, "roost")
	for _, arg := range []string{"version", "--version"} {
		if got := run(roost, arg); !strings.HasPrefix(got, "roost version v0.99.0") {
			t.Errorf("roost %s printed %q", arg, got)
		}
	}
	pool.WriteFile(t, dir, "job.sub", "executable = /bin/echo\narguments = installed\noutput = job.out\nqueue\n")
	run(roost, "up", "--data", "data", "--listen", "127.0.0.1:0", "--exit-when-done", "job.sub")
	if got := pool.Lines(filepath.Join(dir, "job.out")); len(got) != 1 || got[0] != "installed" {
		t.Errorf("the job printed %q", got)
	}
}
