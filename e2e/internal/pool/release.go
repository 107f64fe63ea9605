package pool

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

// releases are the tags or commits that users may upgrade from.
var releases = []string{"fe8a05d"}

// Release is an earlier Roost, built from git's history.
type Release struct{ Name, Source, Binary string }

// EachRelease runs a parallel subtest for each earlier release.
func EachRelease(t *testing.T, test func(*testing.T, Release)) {
	t.Parallel()
	need.Program(t, "git")
	for _, name := range releases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if exec.Command("git", "-C", need.Checkout(), "cat-file", "-e", name+"^{commit}").Run() != nil {
				need.Missing(t, "a clone with the history of "+name)
			}
			build, _ := builds.LoadOrStore(name, sync.OnceValues(func() (Release, error) { return buildRelease(name) }))
			test(t, Must(build.(func() (Release, error))()).Or(t))
		})
	}
}

// builds has a function for each release, which builds it for the first test that asks.
var builds sync.Map

func buildRelease(name string) (Release, error) {
	r := Release{name, filepath.Join(binaries, name), filepath.Join(binaries, name, "roost")}
	if err := os.Mkdir(r.Source, 0o755); err != nil {
		return r, err
	}
	// With -trimpath, Go's cache serves every run, whatever the directory.
	build := exec.Command("sh", "-ec", `git -C "$1" archive "$2" | tar x; go build -trimpath -buildvcs=false -ldflags=-s -o roost .`, "sh", need.Checkout(), name)
	build.Dir = r.Source
	if output, err := build.CombinedOutput(); err != nil {
		return r, fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return r, nil
}
