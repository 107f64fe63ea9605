package e2e

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/images"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

func withRuntime(t *testing.T, lines ...string) string {
	t.Helper()
	return pool.Config(t, append([]string{"CONTAINER_RUNTIME = " + images.Runtime(t)}, lines...)...)
}

func inImage(image, script string) api.JobSpec {
	spec := pool.Shell(script)
	spec.ContainerImage = image
	return spec
}

// printedInImage is printedBy on one line, and fails at once if the job is held.
func printedInImage(t *testing.T, p *pool.Pool, id events.JobID) string {
	t.Helper()
	pool.Eventually(t, "the end of "+id.String(), func() bool {
		job := p.Job(id)
		if job.State == events.Held {
			t.Fatal(job.HoldReason)
		}
		return job.State.Finished()
	})
	return strings.Join(printedBy(t, p, id), " ")
}

// tracesOf lists the processes that have a path in their mounts, command or variables.
func tracesOf(path string) (found []string) {
	for _, name := range []string{"mountinfo", "cmdline", "environ"} {
		files, _ := filepath.Glob("/proc/[0-9]*/" + name)
		for _, file := range files {
			if text, _ := os.ReadFile(file); strings.Contains(string(text), path) {
				found = append(found, file)
			}
		}
	}
	return found
}

// daemonInImage starts a job that leaves a daemon, and returns a function that waits until nothing of the job is left.
func daemonInImage(t *testing.T, p *pool.Pool, image string) (id events.JobID, awaitGone func()) {
	t.Helper()
	spec := inImage(image, `echo private >/tmp/own; setsid sh -c 'echo $$ $_CONDOR_SCRATCH_DIR >daemon; exec sleep 600' & trap 'echo bye >>signals; exit' TERM; sleep 600 & wait`)
	spec.InitialDir = pool.Dir(t)
	id, file := p.Submit(spec), filepath.Join(spec.InitialDir, "daemon")
	pool.Eventually(t, "the daemon", func() bool {
		if job := p.Job(id); job.State == events.Held {
			t.Fatal(job.HoldReason)
		}
		return len(pool.Lines(file)) > 0
	})
	pid, scratch, _ := strings.Cut(pool.Lines(file)[0], " ")
	root := filepath.Dir(scratch) + "/"
	if len(tracesOf(root)) == 0 {
		t.Fatalf("the running job shows nothing of %s", root)
	}
	return id, func() {
		t.Helper()
		pool.Eventually(t, "the end of the container's processes, mounts and files", func() bool {
			files, _ := filepath.Glob(scratch + "*")
			return !pool.Alive(pool.Must(strconv.Atoi(pid)).Or(t)) && len(tracesOf(root)) == 0 && len(files) == 0
		})
	}
}

func TestJobInAnImageRunsAsItsOwner(t *testing.T) {
	t.Parallel()
	config := withRuntime(t)
	h, registry := newSharedHost(t), images.NewRegistry(t)
	h.agent.Stop(t)
	h.Binary = filepath.Join(h.etc, "roost-root")
	h.Agent("lab", "--cpus", "4", "--memory", "2048", config)
	h.Binary = pool.Binary()
	image := registry.Push("lab/solver:1", v1.Config{Env: []string{"PATH=/app:/bin", "FROM=image", "BOTH=image"}}, map[string]string{"app/solve": "#!/bin/sh\ntr a-z A-Z\n"})
	group := pool.WriteFile(t, filepath.Join(h.etc, "alice"), "of-the-lab", "shared\n")
	secret := pool.WriteFile(t, filepath.Join(h.etc, "alice"), "of-root", "secret\n")
	pool.Must(0, cmp.Or(os.Chown(group, 0, 42000), os.Chmod(group, 0o640), os.Chmod(secret, 0o600))).Or(t)
	pool.WriteFile(t, h.Dir, "work", `#!/bin/sh
solve <input >result
echo $(id -u) $(id -un) $PWD $FROM "$BOTH" "$1"; cat; cat `+group+`; grep CapEff /proc/self/status
cat `+secret+` || touch /app/planted || test -e /etc/debian_version || echo confined`)

	got := h.must("alice", `echo text >input; echo piped >stdin; roost submit - >/dev/null <<'END' && roost wait 1 >/dev/null 2>&1 && cat out result && stat -c %U result
universe = container
container_image = `+image+`
container_target_dir = /srv
executable = `+h.Dir+`/work
arguments = "'a, $b'"
environment = "BOTH='own `+"`x`"+`'"
input = stdin
output = out
should_transfer_files = yes
transfer_input_files = input
queue
END`)
	if want := "41001 alice /srv image own `x` a, $b\npiped\nshared\nCapEff:\t0000000000000000\nconfined\nTEXT\nalice\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	// In place, and from the cache.
	downloads := registry.Downloads.Load()
	if got := h.must("alice", `roost run --image `+image+` -- sh -c 'solve <input >here; kill -USR1 $$' 2>/dev/null; echo $?; cat here; stat -c %U here`); got != "138\nTEXT\nalice\n" {
		t.Errorf("in place: %q", got)
	}
	if job := h.Job(events.JobID{Cluster: 2}); job.ExitCode != nil || registry.Downloads.Load() != downloads {
		t.Errorf("the second job has the exit code %v in place of its signal, and %d downloads", job.ExitCode, registry.Downloads.Load()-downloads)
	}

	// What one owner's login has fetched is of no use to another.
	registry.Password.Store(new("sesame"))
	if got, ok := h.shell("bob", "roost run --image "+image+" -- true"); ok || !strings.Contains(got, "log in first") {
		t.Errorf("bob, without a login: %s", got)
	}
	login := base64.StdEncoding.EncodeToString([]byte("lab:sesame"))
	h.must("bob", fmt.Sprintf(`mkdir .docker; echo '{"auths":{"%s":{"auth":"%s"}}}' >.docker/config.json; roost run --image %s -- true`, registry.Host, login, image))
}

func TestContainerKeepsToItsClaim(t *testing.T) {
	t.Parallel()
	config := withRuntime(t)
	p, image := pool.Serve(t), images.NewRegistry(t).Push("base", v1.Config{}, nil)
	agent := p.Agent("node", "--cpus", "2", "--memory", "1024", config)

	greedy := p.Submit(inImage(image, `x=a; while [ ${#x} -lt 200000000 ]; do x=$x$x; done; sleep 600; echo ${#x}`))
	if job := p.AwaitState(greedy, events.Held); job.HoldCode != events.HoldOverMemory {
		t.Errorf("the greedy job is held with %d: %s", job.HoldCode, job.HoldReason)
	}

	id, awaitGone := daemonInImage(t, p, image)
	agent.Kill(t)
	agent.Restart()
	dir := p.Job(id).InitialDir
	if got := p.Run("shell", id.String(), "--", "sh", "-c", "test ! -e /etc/debian_version && cat /tmp/own; exit 7"); got.Stdout != "private\n" || got.Code != 7 {
		t.Errorf("a shell in the job got %+v", got)
	}
	p.MustRun("rm", id.String())
	awaitGone()
	if got := pool.Lines(filepath.Join(dir, "signals")); len(got) != 1 {
		t.Errorf("after the agent's restart, the job was asked to stop %d times", len(got))
	}
}

func TestContainerEndsWithItsLease(t *testing.T) {
	t.Parallel()
	config := withRuntime(t)
	p := pool.Serve(t, pool.Config(t, "JOB_DEFAULT_LEASE_DURATION = 6"))
	agent := p.Agent("node", config)
	_, awaitGone := daemonInImage(t, p, images.Directory(t, nil))
	agent.Kill(t)
	awaitGone()
}

func TestImageHasItsSayAndItsFaults(t *testing.T) {
	t.Parallel()
	p, registry := pool.Up(t, "--cpus", "4", "--memory", "1024", withRuntime(t, "CONTAINER_CACHE_MB = 7")), images.NewRegistry(t)
	version := func(name, text string, padding int) string {
		return registry.Push(name, v1.Config{Entrypoint: []string{"/bin/echo", text}, Cmd: []string{"usual"}}, map[string]string{"app/data": strings.Repeat("x", padding<<20)})
	}
	prints := func(spec api.JobSpec, want string) {
		t.Helper()
		if got := printedInImage(t, p, p.Submit(spec)); got != want {
			t.Errorf("%s printed %q, want %q", spec.ContainerImage, got, want)
		}
	}
	image := version("tool", "one", 0)
	prints(api.JobSpec{Universe: "container", ContainerImage: image}, "one usual")
	version("tool", "two", 0)
	prints(api.JobSpec{ContainerImage: image, Executable: "a", Arguments: []string{"b"}, ContainerEntrypoint: true, ContainerPull: events.PullMissing}, "one a b")
	prints(api.JobSpec{ContainerImage: image}, "two usual")

	saving := inImage(image, `[ -e saved ] || { echo kept >saved; exit 85; }; condor_chirp set_job_attr Step 2 && cat saved`)
	saving.CheckpointExitCode, saving.WantIOProxy = 85, true
	prints(saving, "kept")

	// Only an exit that is not the job's own holds it.
	own := p.Submit(inImage(image, "exit 255"))
	for id, want := range map[events.JobID]string{
		p.Submit(inImage("docker://"+registry.Host+"/missing", "true")):    "35 .*missing.*[uU]nknown name",
		p.Submit(inImage(version("large", "", 8), "true")):                 "35 .*larger than this host's CONTAINER_CACHE_MB",
		p.Submit(api.JobSpec{ContainerImage: image, Executable: "python"}): "6 .*cannot find python in PATH",
	} {
		if job := p.AwaitState(id, events.Held); !regexp.MustCompile(want).MatchString(fmt.Sprint(job.HoldCode, " ", job.HoldReason)) {
			t.Errorf("%s is held with %d %s, want %s", id, job.HoldCode, job.HoldReason, want)
		}
	}
	if job := p.AwaitState(own, events.Completed); job.ExitCode == nil || *job.ExitCode != 255 {
		t.Errorf("the job's own exit is %v", job.ExitCode)
	}

	// Another image takes the room of the first.
	prints(api.JobSpec{ContainerImage: version("other", "three", 4)}, "three usual")
	downloads := registry.Downloads.Load()
	if prints(api.JobSpec{ContainerImage: image}, "two usual"); registry.Downloads.Load() == downloads {
		t.Error("the cache has kept more than its limit")
	}
}

func TestImagesTravelToAHostWhoseRuntimeWorks(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	root := images.Directory(t, map[string]string{"app/name": "travelled\n", ".singularity.d/env/90-environment.sh": "export BUILT=in\n"})
	sif := images.SIF(t, root)
	web := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(sif))))
	defer web.Close()
	p.Agent("bare", pool.Config(t, "CONTAINER_RUNTIME = none", "FILESYSTEM_DOMAIN = elsewhere"))
	file := pool.WriteFile(t, p.Dir, "job.sub", "shell = echo $BUILT; cat /app/name; test -e system -o -e system.sif\nqueue container_image in "+root+", "+sif+", "+web.URL+"/system.sif\n")
	if submit := pool.Spawn(t, append(p.Env(), "ROOST_FILESYSTEM_DOMAIN=home"), "submit", file); submit.Wait(t) != 0 {
		t.Fatal(submit.Output())
	}
	first := events.JobID{Cluster: 1}
	if why := p.MustRun("why", first.String()); !strings.Contains(why, "run containers") || !strings.Contains(why, "install Apptainer or Podman") {
		t.Errorf("without a runtime, why says:\n%s", why)
	}

	// The runtime is the real one, once the gate is open. It fails the first try of job 1.1 only then, when a check would pass.
	mended, program := filepath.Join(pool.Dir(t), "mended"), images.Runtime(t)
	flaky := pool.WriteFile(t, pool.Dir(t), filepath.Base(program), fmt.Sprintf(`#!/bin/sh
[ -e %[1]s ] && exec %[2]s "$@"
case "$*" in */1.1-0-1/*) until [ -e %[1]s ]; do sleep 0.1; done; esac
echo no user namespaces >&2; exit 255`, mended, program))
	config := pool.WriteFile(t, pool.Dir(t), "config", "CONTAINER_RUNTIME = "+flaky+"\nFILESYSTEM_DOMAIN = elsewhere\n")
	p.Agent("far", "--cpus", "2", "--config", config)
	pool.Eventually(t, "the host to withdraw its runtime", func() bool {
		return strings.Contains(p.MustRun("status", "--json"), "no user namespaces") && p.Job(first).State == events.Idle
	})
	if got := p.MustRun("run", "--requirements", `Machine == "far"`, "--", "echo", "plain"); got != "plain\n" {
		t.Errorf("a plain job on that host printed %q", got)
	}
	pool.WriteFile(t, filepath.Dir(config), "config", "half an edit")
	pool.WriteFile(t, filepath.Dir(mended), "mended", "")
	for proc := range 3 {
		if got := printedInImage(t, p, events.JobID{Cluster: 1, Proc: proc}); got != "in travelled" {
			t.Errorf("job 1.%d printed %q", proc, got)
		}
	}
}

func TestMPIRanksRunInTheImage(t *testing.T) {
	t.Parallel()
	config, program := withRuntime(t), filepath.Join(pool.Dir(t), "allreduce")
	// This image is root's, and has a later Open MPI than the host.
	tree, _ := need.Debian(t)
	if out, err := exec.Command(need.Program(t, "mpicc.openmpi"), "-o", program, "testdata/allreduce.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	p := pool.Serve(t)
	p.Agent("ash", "--cpus=1", "--memory=1024", config)
	p.Agent("birch", "--cpus=1", "--memory=1024", config)
	spec := gangOf(2, 1, inImage(tree, `mpirun sh -c 'grep -q trixie /etc/os-release && exec `+program+`'`))
	spec.InitialDir, spec.RequestMemory = filepath.Dir(program), 512
	checkSum(t, p, p.Submit(spec), 1, agentUID(t, p))
}
