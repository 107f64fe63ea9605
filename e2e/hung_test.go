package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

// inOwnNamespaces runs the test again with mounts and a network of its own, and reports whether this is that run.
func inOwnNamespaces(t *testing.T) bool {
	t.Helper()
	const variable = "TEST_HAS_OWN_NAMESPACES"
	if need.Root(t); os.Getenv(variable) != "" {
		return true
	}
	again := exec.CommandContext(t.Context(), need.Program(t, "unshare"), "--mount", "--net",
		"sh", "-c", `"$0" link set lo up && exec "$@"`, need.Program(t, "ip"), os.Args[0], "-test.run", "^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"=1")
	if out, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

// deadMount is a FUSE mount that nobody answers, as a dead NFS server does not.
func deadMount(t *testing.T) string {
	t.Helper()
	return deadMountAt(t, pool.Dir(t))
}

func deadMountAt(t *testing.T, dir string) string {
	t.Helper()
	fuse, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		need.Missing(t, "/dev/fuse")
	}
	if err := unix.Mount("dead", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", fuse)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = unix.Close(fuse), unix.Unmount(dir, unix.MNT_DETACH) })
	return dir
}

func TestDeadFilesystemDelaysOnlyItsOwnJobs(t *testing.T) {
	t.Parallel()
	if !inOwnNamespaces(t) {
		return
	}
	dead := deadMount(t)
	p := pool.Serve(t)
	a := p.Agent("a", "--cpus=9", "--memory=4096")
	script := pool.WriteFile(t, p.Dir, "script", "#!"+dead+"/python\n")
	blocked := map[events.JobID]string{}
	for path, spec := range map[string]api.JobSpec{
		dead + "/program":  {Executable: dead + "/program"},
		script:             {Executable: script},
		dead + "/dir":      {Executable: "/bin/true", InitialDir: dead + "/dir"},
		dead + "/bin/true": {Executable: "true", Environment: map[string]string{"PATH": dead + "/bin"}},
		dead + "/in":       {Executable: "/bin/true", Input: dead + "/in"},
		dead + "/out":      {Executable: "/bin/true", Output: dead + "/out"},
		dead + "/gang":     gangOf(2, 1, api.JobSpec{Executable: "/bin/true", Error: dead + "/gang"}),
	} {
		blocked[p.Submit(spec)] = path
	}
	for id, path := range blocked {
		pool.Eventually(t, "why to name "+path, func() bool { return strings.Contains(p.MustRun("why", id.String()), strconv.Quote(path)) })
	}
	p.AwaitState(p.Submit(pool.Shell("true")), events.Completed)
	for id := range blocked {
		p.MustRun("rm", id.String())
	}
	whole := pool.Shell("true")
	whole.RequestCPUs = 9
	p.AwaitState(p.Submit(whole), events.Completed)
	for id, path := range blocked {
		if filepath.Base(path) != "out" {
			continue
		}
		if logs := p.Run("logs", id.String()); !strings.Contains(logs.Stderr, "does not answer") {
			t.Errorf("the output on the dead mount: %+v", logs)
		}
	}
	if code := a.Stop(t); code != 0 {
		t.Errorf("the agent ended with %d", code)
	}
	p.Verify()
}

func TestProbesOnADeadFilesystemStopNeitherJobsNorOtherProbes(t *testing.T) {
	t.Parallel()
	if !inOwnNamespaces(t) {
		return
	}
	dead := deadMount(t)
	p := pool.Serve(t)
	a := p.Agent("a", "--cpus=1", pool.Config(t,
		"use FEATURE : StartdCronPeriodic(program, 1s, "+dead+"/check)",
		"use FEATURE : StartdCronPeriodic(interpreter, 1s, "+pool.WriteFile(t, p.Dir, "script", "#!"+dead+"/python\n")+")",
		"use FEATURE : StartdCronPeriodic(dir, 1s, /bin/true)", "STARTD_CRON_dir_CWD = "+dead+"/dir",
		"use FEATURE : StartdCronPeriodic(sound, 1s, /bin/cat, verdict)", "STARTD_CRON_sound_CWD = "+p.Dir,
		"START = MY.Sound =?= true"))
	// So many jobs make the agent collect garbage, for which all its threads must stop.
	many := pool.Shell("true")
	many.Count = 200
	first := p.Submit(many)
	pool.WriteFile(t, p.Dir, "verdict", "Sound = true\n")
	p.AwaitCluster(first.Cluster)
	if a.Stop(t) != 0 {
		t.Error("the agent did not stop cleanly")
	}
}

func TestConfigCommandOnADeadFilesystemStopsNoJob(t *testing.T) {
	t.Parallel()
	if !inOwnNamespaces(t) {
		return
	}
	dir := pool.Dir(t)
	p := pool.Up(t, "--cpus=1", "--config", pool.WriteFile(t, dir, "config", ""))
	pool.WriteFile(t, dir, "config", "include command : touch reading\ninclude command : "+deadMount(t)+"/settings\n")
	p.Server.Signal(unix.SIGHUP)
	pool.Eventually(t, "the config to be read", func() bool { _, err := os.Stat(dir + "/reading"); return err == nil })
	many := pool.Shell("true")
	many.Count = 200
	p.AwaitCluster(p.Submit(many).Cluster)
}

func TestConfigOnADeadFilesystemHoldsUpNeitherProbesNorAStop(t *testing.T) {
	t.Parallel()
	if !inOwnNamespaces(t) {
		return
	}
	dir := pool.Dir(t)
	config := pool.WriteFile(t, dir, "config", "use FEATURE : StartdCronPeriodic(sound, 1s, /bin/cat, "+dir+"/verdict)\nSTART = MY.Sound =?= true\n")
	p := pool.Serve(t, "--config", config)
	a := p.Agent("a", "--cpus=1", "--config", config)
	// Each has a mount of its own: a process that waits behind another's look at a name cannot be killed.
	hang := func(reader *pool.Process, setting string) {
		dead := deadMount(t)
		pool.WriteFile(t, dir, "config", "include command : touch "+filepath.Base(dead)+"\n"+setting+dead+"/file\n")
		reader.Signal(unix.SIGHUP)
		pool.Eventually(t, "the config to be read", func() bool { _, err := os.Stat(filepath.Join(dir, filepath.Base(dead))); return err == nil })
	}
	hang(p.Server, "include : ")
	hang(a.Process, "include : ")
	id := p.Submit(pool.Shell("true"))
	pool.WriteFile(t, dir, "verdict", "Sound = true\n")
	p.AwaitState(id, events.Completed)

	// A mended file waits for no earlier reading.
	pool.WriteFile(t, dir, "config", "STARTD_ATTRS = Mended\nMended = true\n")
	a.Signal(unix.SIGHUP)
	p.MustRun("run", "--wait", "--requirements", "TARGET.Mended", "--", "true")
	hang(a.Process, "CONTAINER_RUNTIME = ")
	p.MustRun("run", "--", "true")
	if a.Stop(t) != 0 || p.Server.Stop(t) != 0 {
		t.Error("the agent or the server did not stop cleanly")
	}
}

func TestHungScratchDiskKeepsNeitherJobsNorItsAgent(t *testing.T) {
	t.Parallel()
	if !inOwnNamespaces(t) {
		return
	}
	scratch, p := pool.Dir(t), pool.Serve(t)
	sick := p.Agent("sick", "--cpus=3", pool.Config(t, "EXECUTE = "+scratch))
	pids := filepath.Join(p.Dir, "pids")
	running := p.Submit(pool.Shell("echo $$ > " + pids + "; exec sleep 600"))
	awaitPIDs(t, pids, 1)
	deadMountAt(t, scratch)
	wanted, unwanted := p.Submit(pool.Shell("true")), p.Submit(pool.Shell("true"))
	p.AwaitState(unwanted, events.Running)
	p.MustRun("rm", running.String(), unwanted.String())
	p.MustRun("drain", "sick")
	p.Agent("sound", "--cpus=1")
	if requeued := awaitRequeue(t, p, wanted); !strings.Contains(requeued.Reason, "does not answer: "+scratch) {
		t.Errorf("it was queued again because %q", requeued.Reason)
	}
	for _, id := range []events.JobID{wanted, unwanted, running} {
		p.AwaitCluster(id.Cluster)
	}
	if job := p.Job(wanted); job.State != events.Completed || job.Hosts[0] != "sound" {
		t.Errorf("the job ended as %+v", job)
	}
	if sick.Stop(t) != 0 {
		t.Error("the agent did not stop cleanly")
	}
	p.Verify()
}
