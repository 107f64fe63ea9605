package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// frozenDir returns a directory whose filesystem takes no write until thaw is called.
func frozenDir(t *testing.T) (dir string, thaw func()) {
	t.Helper()
	need.Root(t)
	image, dir := pool.Dir(t)+"/image", pool.Dir(t)
	run := func(program string, args ...string) error {
		if out, err := exec.Command(need.Program(t, program), args...).CombinedOutput(); err != nil { //nolint:noctx // It also runs once the test is over.
			return fmt.Errorf("%s: %w: %s", program, err, out)
		}
		return nil
	}
	pool.Must(0, run("mkfs.ext4", "-q", "-N", "512", image, "4M")).Or(t)
	if err := run("mount", "-o", "loop", image, dir); err != nil {
		need.Missing(t, "a loop device: "+err.Error())
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	pool.Must(0, os.Chmod(dir, 0o777)).Or(t)
	pool.Must(0, run("fsfreeze", "--freeze", dir)).Or(t)
	thaw = sync.OnceFunc(func() { pool.Must(0, run("fsfreeze", "--unfreeze", dir)).Or(t) })
	t.Cleanup(thaw)
	return dir, thaw
}

func TestFrozenFilesystemDelaysOnlyItsOwnJobs(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	d.host("far", "away", 1)
	frozen, thaw := frozenDir(t)
	sound := d.dir(nil)
	entries := func(path string) (codes string) {
		for _, line := range pool.Lines(path) {
			if strings.HasPrefix(line, "0") && !strings.HasPrefix(line, "006") {
				codes += line[:4]
			}
		}
		return codes
	}
	stuck := d.raw(frozen, "echo 42 > result", func(s *api.JobSpec) { s.Log = "log" })
	d.explains(stuck, api.NotIdle, "its outputs are being written to "+frozen)
	d.explains(stuck, api.NotIdle, "desk cannot write the job event log "+frozen+"/log")

	// The same owner's next job has the only slot, its outputs and its log.
	d.succeeds(d.raw(sound, "echo 1 > result", func(s *api.JobSpec) { s.Log = "log" }))
	pool.Eventually(t, "the other log", func() bool { return entries(sound+"/log") == "000 001 005 " })
	if job := d.Job(stuck); job.State != events.Running {
		t.Errorf("without its outputs the job is %s", job.State)
	}

	// A new server finds what is owed in the pool's log.
	d.Server.Kill(t)
	d.Restart()
	thaw()
	d.ranOnce(stuck)
	pool.Eventually(t, "the stalled log", func() bool { return strings.HasSuffix(entries(frozen+"/log"), "005 ") })
	if got := entries(frozen + "/log"); got != "000 001 005 " || len(pool.Lines(frozen+"/result")) != 1 {
		t.Errorf("the log has %q, and the result %q", got, pool.Lines(frozen+"/result"))
	}
	d.Verify()
}

func TestFrozenLogsDelayNoOtherOfTheirCluster(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "0")
	frozen, thaw := frozenDir(t)
	later, thawLater := frozenDir(t)
	sound := pool.Dir(t)
	pool.Must(0, os.Chmod(sound, 0o777)).Or(t)
	// The frozen files come first, and are more than an owner may have threads blocked.
	const many = 300
	first := pool.Must(p.Admin.SubmitCluster(p.Context(), api.ClusterSpec{Common: api.JobSpec{Executable: "/bin/true"}, Jobs: []api.JobSpec{
		{Log: frozen + "/$(Process)", Count: many}, {Log: later + "/log"}, {Log: sound + "/log"},
	}})).Or(t).First
	job := func(proc int) events.JobID { return events.JobID{Cluster: first.Cluster, Proc: proc} }
	awaitLogCodes(t, sound+"/log", job(many+1), "000")
	p.MustRun("hold", "1")
	awaitLogCodes(t, sound+"/log", job(many+1), "000 012")

	// Nor does a filesystem that is back wait for one that is not.
	thaw()
	p.MustRun("rm", "1")
	for proc := range many {
		awaitLogCodes(t, fmt.Sprint(frozen, "/", proc), job(proc), "000 012 009")
	}
	thawLater()
	awaitLogCodes(t, later+"/log", job(many), "000 012 009")
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeJobLogWritten}}, func(e events.Event) bool {
		return e.Data.(*events.JobLogWritten).Cluster == first.Cluster
	})
	awaitLogCodes(t, sound+"/log", job(many+1), "000 012 009")
}

func TestInputOnADeadMountIsNamedAndRemovalFreesTheSlot(t *testing.T) {
	t.Parallel()
	if !inOwnNamespaces(t) {
		return
	}
	dead := deadMount(t)
	d := newDomains(t)
	d.host("desk", "home", 0)
	d.host("far", "away", 1)
	stuck := d.raw(d.dir(nil), "true", func(s *api.JobSpec) { s.TransferInputFiles = []string{dead + "/in"} })
	d.explains(stuck, api.NotIdle, dead+"/in")
	d.MustRun("rm", stuck.String())
	d.succeeds(d.raw(d.dir(files{"in": "x"}), "test -s in", func(s *api.JobSpec) { s.TransferInputFiles = []string{"in"} }))
}
