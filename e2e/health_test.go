package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// scratchDisk mounts a small disk for the length of the test.
func scratchDisk(t *testing.T) string {
	t.Helper()
	need.Root(t)
	dir := pool.Dir(t)
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=16m,mode=777"); err != nil {
		need.Missing(t, "the right to mount: "+err.Error())
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

func awaitHost(t *testing.T, p *pool.Pool, name events.HostName, state api.SlotState) (host api.Host) {
	t.Helper()
	pool.Eventually(t, string(name)+" to be "+string(state), func() bool {
		host = pool.Must(p.Admin.Host(t.Context(), name)).Or(t)
		return host.State == state
	})
	return host
}

func TestDashboardNamesAnUnhealthyHostUntilItReturns(t *testing.T) {
	t.Parallel()
	disk, p := scratchDisk(t), pool.Serve(t)
	p.Agent("sick", "--cpus", "1", pool.Config(t, "EXECUTE = "+disk))
	pool.Must(0, syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "")).Or(t)
	p.Submit(pool.Shell("true"))
	b := signedIn(startBrowser(t), t, p, p.Token)
	b.sees("#figures", "1 unhealthy")
	b.sees(".card:has(h2.bad)", "Unhealthy hosts", "sick", "read-only file system")
	pool.Must(0, syscall.Mount("", disk, "", syscall.MS_REMOUNT, "")).Or(t)
	b.until(`!document.body.innerText.toLowerCase().includes("unhealthy")`)
}

func TestAgentThatStartsOnASickDiskJoinsAndRecovers(t *testing.T) {
	t.Parallel()
	disk, p := scratchDisk(t), pool.Serve(t)
	pool.Must(0, os.Chmod(disk, 0o755)).Or(t)
	pool.Must(0, syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "")).Or(t)
	agent := p.Agent("sick", "--cpus", "1", pool.Config(t, "EXECUTE = "+disk))
	if host := awaitHost(t, p, "sick", api.Unhealthy); !strings.Contains(host.Detail, "read-only file system") {
		t.Errorf("the reason is %q", host.Detail)
	}
	spec := pool.Shell("echo made > result")
	spec.ShouldTransferFiles, spec.InitialDir, spec.RequestDisk = events.TransferAlways, pool.Dir(t), 1024
	id := p.Submit(spec)
	pool.Must(0, syscall.Mount("", disk, "", syscall.MS_REMOUNT, "")).Or(t)
	if job := p.AwaitState(id, events.Completed); job.Attempts != 1 || len(pool.Lines(spec.InitialDir+"/result")) != 1 {
		t.Errorf("the job ended as %+v", job)
	}
	// With a job to keep, the next agent takes the size from this one.
	pids := filepath.Join(p.Dir, "pids")
	p.Submit(pool.Shell("echo $$ > " + pids + "; " + pool.NewGate(t).Wait()))
	awaitPIDs(t, pids, 1)
	agent.Kill(t)
	agent.Restart()
	if host := pool.Must(p.Admin.Host(t.Context(), "sick")).Or(t); host.Disk < spec.RequestDisk {
		t.Errorf("after a restart, the host offers %d KiB", host.Disk)
	}
}

func TestAgentRefusesASickDiskWhereOthersCouldTakeItsDirectory(t *testing.T) {
	t.Parallel()
	disk, p, others := scratchDisk(t), pool.Serve(t), pool.Dir(t)
	config := pool.Config(t, "EXECUTE = "+disk)
	agent := p.Agent("sick", "--cpus", "1", config)
	outbox := pool.Must(filepath.Glob(disk + "/*-outbox")).Or(t)[0]
	agent.Stop(t)
	pool.WriteFile(t, others, "thesis", "text\n")
	pool.Must(0, os.Symlink(others, outbox)).Or(t)
	pool.Must(0, syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "")).Or(t)
	again := pool.Spawn(t, []string{"ROOST_TOKEN=" + p.NewToken("sick", events.RoleAgent)}, "agent", "--server", p.URL, "--data", agent.Data, "--name", "sick", config)
	if code := again.Wait(t); code == 0 || !strings.Contains(again.Output(), "read-only file system") {
		t.Errorf("it exited with %d: %s", code, again.Output())
	}
	if len(pool.Lines(others+"/thesis")) != 1 {
		t.Error("it removed what a link leads to")
	}
}

func TestSickHostCostsNoJobAndReturnsByItself(t *testing.T) {
	t.Parallel()
	disk := scratchDisk(t)
	remount := func(flags uintptr) {
		if err := syscall.Mount("", disk, "", syscall.MS_REMOUNT|flags, ""); err != nil {
			t.Fatal(err)
		}
	}
	p := pool.Serve(t)
	p.Agent("sick", "--cpus", "1", pool.Config(t, "EXECUTE = "+disk))

	filler := pool.Shell("cat /dev/zero >junk")
	filler.ShouldTransferFiles, filler.InitialDir = events.TransferAlways, pool.Dir(t)
	if job := p.AwaitState(p.Submit(filler), events.Completed); job.Attempts != 1 || *job.ExitCode == 0 {
		t.Errorf("a job that fills the disk itself ran %d times, and exited with %d", job.Attempts, *job.ExitCode)
	}

	remount(syscall.MS_RDONLY)
	spec := pool.Shell("true")
	spec.Count = 20
	first := p.Submit(spec)
	if host := awaitHost(t, p, "sick", api.Unhealthy); !strings.Contains(host.Detail, "read-only file system") {
		t.Errorf("the reason is %q", host.Detail)
	}
	p.AwaitState(first, events.Idle)
	if said := p.MustRun("status") + p.MustRun("why", first.String()); strings.Count(said, "read-only") < 2 {
		t.Errorf("status and why say:\n%s", said)
	}
	if _, metrics := p.HTTP(p.Token, "GET", "/metrics", ""); !strings.Contains(metrics, `roost_hosts{state="Unhealthy"} 1`) {
		t.Error("the metrics do not count the host")
	}
	remount(0)
	if cluster := p.AwaitCluster(first.Cluster); cluster.Completed != 20 || cluster.Failed > 0 {
		t.Errorf("the jobs ended as %+v", cluster)
	}
	if requeues := p.Events(sdk.EventFilter{Types: []events.Type{events.TypeJobRequeued, events.TypeJobHeld}}); len(requeues) > 2 {
		t.Errorf("%d jobs were requeued or held", len(requeues))
	}
	p.Verify()
}

func TestProbeDecidesWhetherAHostTakesJobs(t *testing.T) {
	t.Parallel()
	verdict := filepath.Join(pool.Dir(t), "verdict")
	p := pool.Serve(t)
	p.Agent("node", "--cpus", "1", pool.Config(t, "use FEATURE : StartdCronPeriodic(check, 1, /bin/cat, "+verdict+")", "START = MY.Mounted =?= true"))
	awaitHost(t, p, "node", api.Owner)
	id := p.Submit(pool.Shell("true"))
	pool.WriteFile(t, filepath.Dir(verdict), "verdict", "Mounted = true\n")
	p.AwaitState(id, events.Completed)
	if err := os.Remove(verdict); err != nil {
		t.Fatal(err)
	}
	awaitHost(t, p, "node", api.Owner)
}
