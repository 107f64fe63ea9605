package e2e

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

var onlyCases = flag.String("cases", "", "the only behaviour cases to run, with commas between")

// behaviourCases returns the paths of the cases in some folders, without their endings.
func behaviourCases(t *testing.T, folders ...string) (stems []string) {
	t.Helper()
	only := strings.FieldsFunc(*onlyCases, func(r rune) bool { return r == ',' })
	for _, folder := range folders {
		scripts := pool.Must(filepath.Glob(filepath.Join(folder, "*.sh"))).Or(t)
		if len(scripts) == 0 {
			t.Fatalf("%s has no case", folder)
		}
		for _, script := range scripts {
			if stem := strings.TrimSuffix(script, ".sh"); len(only) == 0 || slices.Contains(only, filepath.Base(stem)) {
				stems = append(stems, stem)
			}
		}
	}
	if len(stems) < len(only) {
		t.Fatalf("of %q, there are only %q", only, stems)
	}
	return stems
}

// Each case is a script of condor_* commands, beside what it printed on HTCondor.
func TestBehavesAsHTCondor(t *testing.T) {
	t.Parallel()
	suite := need.Shared(t, "conformance/behaviour")
	bash := need.Program(t, "bash")
	stems := behaviourCases(t, filepath.Join(suite, "cases"), pool.Must(filepath.Abs("testdata/behaviour")).Or(t))
	config := filepath.Join(suite, "pool.config")
	user := newLab(t, pool.Up(t, "--cpus", "16", "--memory", "16384", "--config", config)).as("alice")

	// The cases mostly wait, so more of them run at once than t.Parallel would allow.
	var running errgroup.Group
	running.SetLimit(8)
	for _, stem := range stems {
		running.Go(func() error {
			t.Run(filepath.Base(stem), func(t *testing.T) {
				want := pool.Must(os.ReadFile(stem + ".out")).Or(t)
				var got, problems bytes.Buffer
				// The umask lets a job that runs under another account write in the case's folders.
				cmd := exec.CommandContext(t.Context(), bash, "-c", `umask 0; . "$0"; . "$1"`, filepath.Join(suite, "lib.sh"), stem+".sh")
				cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = pool.Dir(t), &got, &problems, time.Second
				cmd.Env = pool.Environ("ROOST_URL="+user.URL, "ROOST_TOKEN="+user.token, "CONDOR_CONFIG="+config, "PATH="+user.bin+":/usr/bin:/bin")
				cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				// A case is judged by what it prints, and may leave a command in the background.
				_ = cmd.Wait()
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
				if !bytes.Equal(got.Bytes(), want) {
					t.Errorf("it printed\n%s\nwhere HTCondor printed\n%s\nand on stderr\n%s", &got, want, &problems)
				}
			})
			return nil
		})
	}
	_ = running.Wait()
	user.Verify()
}
