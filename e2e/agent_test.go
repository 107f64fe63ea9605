package e2e

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// awaitRequeue returns the first time that a job went back to the queue.
func awaitRequeue(t *testing.T, p *pool.Pool, id events.JobID) *events.JobRequeued {
	t.Helper()
	e := p.Await(sdk.EventFilter{Types: []events.Type{events.TypeJobRequeued}}, func(e events.Event) bool {
		return e.Data.(*events.JobRequeued).Job == id
	})
	return e.Data.(*events.JobRequeued)
}

func TestResultOutlivesBothServerAndAgent(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	a := p.Agent("a")
	runs, gate := filepath.Join(p.Dir, "runs"), pool.NewGate(t)
	id := p.Submit(pool.Shell("echo $$ >> " + runs + "; " + gate.Wait() + "; echo done; exit 3"))
	awaitPIDs(t, runs, 1)
	p.Server.Kill(t)
	gate.Open()
	pool.Eventually(t, "the result on disk", func() bool { return len(pool.Lines(filepath.Join(a.Data, "results.jsonl"))) > 0 })
	a.Kill(t)
	p.Restart()
	a.Restart()
	if job := p.AwaitState(id, events.Completed); job.Attempts != 1 || *job.ExitCode != 3 || p.Stdout(id) != "done\n" {
		t.Errorf("job = %+v, which printed %q", job, p.Stdout(id))
	}
}

func TestAgentWithoutAServerKillsItsJobsAtTheLease(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t, pool.Config(t, "JOB_DEFAULT_LEASE_DURATION = 4"))
	agent := p.Agent("a")
	pids := filepath.Join(p.Dir, "pids")
	id := p.Submit(pool.Shell("echo $$ >> " + pids + "; exec sleep 600"))
	first := awaitPIDs(t, pids, 1)[0]
	p.Server.Kill(t)
	pool.Eventually(t, "the job to die", func() bool { return !pool.Alive(first) })
	pool.Eventually(t, "the agent to say why", func() bool {
		return strings.Contains(agent.Output(), "job="+id.String()+` reason="the host reached no server`)
	})
	p.Restart()
	awaitPIDs(t, pids, 2)
	if requeued := awaitRequeue(t, p, id); requeued.Cause != events.CauseLost || !strings.Contains(requeued.Reason, "reached no server") {
		t.Errorf("requeued = %+v", requeued)
	}
	p.Verify()
}

func TestNothingOutlivesSupervisorAndAgent(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	a := p.Agent("a")
	pids := filepath.Join(p.Dir, "pids")
	p.Submit(pool.Shell(fmt.Sprintf("(setsid env -i sleep 600 & echo $! >> %[1]s); echo $PPID >> %[1]s; exec sleep 600", pids)))
	seen := awaitPIDs(t, pids, 2)
	_ = syscall.Kill(seen[1], syscall.SIGKILL)
	if seen = awaitPIDs(t, pids, 4); pool.Alive(seen[0]) {
		t.Error("a daemon outlived the supervisor")
	}
	a.Signal(syscall.SIGSTOP)
	_ = syscall.Kill(seen[3], syscall.SIGKILL)
	a.Kill(t)
	if a.Restart(); pool.Alive(seen[2]) {
		t.Error("the agent joined while a daemon of its last session lived")
	}
	awaitPIDs(t, pids, 6)
	p.Verify()
}

func TestStoppedAgentHandsItsJobsBack(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	a := p.Agent("a")
	pids := filepath.Join(p.Dir, "pids")
	spec := pool.Shell("trap 'echo saved; exit 0' USR1; echo $$ >> " + pids + "; while :; do sleep 1; done")
	spec.KillSignal = int(syscall.SIGUSR1)
	id := p.Submit(spec)
	awaitPIDs(t, pids, 1)
	if code := a.Stop(t); code != 0 {
		t.Errorf("the agent ended with %d", code)
	}
	host := pool.Must(p.Admin.Host(p.Context(), "a")).Or(t)
	if job := p.Job(id); job.State != events.Idle || host.State != api.Absent || p.Stdout(id) != "saved\n" {
		t.Errorf("the job is %s and printed %q, and the host is %s", job.State, p.Stdout(id), host.State)
	}
}

func TestAgentStoppedAsItJoinsSaysThatItLeaves(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	joined, stopped := make(chan struct{}), make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(pool.Must(url.Parse(p.URL)).Or(t))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	delay := sync.OnceFunc(func() { close(joined); <-stopped })
	proxy.ModifyResponse = func(r *http.Response) error {
		if strings.HasSuffix(r.Request.URL.Path, "/join") {
			delay()
			// An agent that gives the join up closes its connection at once.
			select {
			case <-r.Request.Context().Done():
			case <-time.After(300 * time.Millisecond):
			}
		}
		return nil
	}
	slow := httptest.NewServer(proxy)
	t.Cleanup(slow.Close)
	a := pool.Spawn(t, p.Env(), "agent", "--server", slow.URL, "--name", "a", "--data", filepath.Join(p.Dir, "a"))
	select {
	case <-joined:
	case <-p.Context().Done():
		t.Error("the agent did not join")
	}
	a.Signal(syscall.SIGTERM)
	close(stopped)
	code := a.Wait(t)
	if hosts := pool.Must(sdk.Collect(p.Admin.Hosts(p.Context()))).Or(t); code != 0 || len(hosts) != 1 || hosts[0].State != api.Absent {
		t.Errorf("exit status %d, and the hosts are %+v", code, hosts)
	}
}

func TestRemovedJobThatIgnoresItsSignalIsKilled(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	pids := filepath.Join(p.Dir, "pids")
	spec := pool.Shell("trap '' TERM; echo $$ >> " + pids + "; exec sleep 600")
	spec.MaxVacateTime = 0.2
	id := p.Submit(spec)
	seen := awaitPIDs(t, pids, 1)
	p.MustRun("rm", id.String())
	if p.AwaitCluster(id.Cluster); slices.ContainsFunc(seen, pool.Alive) {
		t.Error("the cluster is done, and its process lives")
	}
}

func TestJobOverItsMemory(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	spec := pool.Shell("(head -c 50000000 /dev/zero; " + pool.NewGate(t).Wait() + ") | tail >/dev/null")
	spec.RequestMemory, spec.RetryRequestMemory = 10, []events.Megabytes{20}
	job := p.AwaitState(p.Submit(spec), events.Held)
	if job.HoldCode != events.HoldOverMemory || job.Attempts != 2 || !strings.Contains(job.HoldReason, "20 MiB") ||
		job.Usage.PeakMemory < 20 || job.Usage.UserCPU+job.Usage.SystemCPU == 0 {
		t.Errorf("job = %+v", job)
	}
}

func TestJobGetsItsOwnTokenAndNotTheAgents(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	inFlag, inEnvironment := p.NewToken("a", events.RoleAgent), p.NewToken("a", events.RoleAgent)
	agent := pool.Spawn(t, []string{"ROOST_TOKEN=" + inEnvironment}, "agent", "--server", p.URL, "--token", inFlag, "--name", "a", "--data", t.TempDir())
	spec := pool.Shell(fmt.Sprintf("env; cat /proc/%[1]d/cmdline /proc/%[1]d/environ /proc/$PPID/environ; %s queue >/dev/null", agent.PID(), pool.Binary()))
	spec.APIAccess = true
	id := p.Submit(spec)
	job := p.AwaitState(id, events.Completed)
	environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", agent.PID()))
	seen := p.Stdout(id) + string(environ)
	if *job.ExitCode != 0 || !strings.Contains(seen, "--token") || strings.Contains(seen, inFlag) || strings.Contains(seen, inEnvironment) {
		t.Errorf("the job exited with %d, and saw:\n%s", *job.ExitCode, p.Stdout(id))
	}
}

func TestAgentRefusesClearly(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	a := p.Agent("a")
	saved := pool.WriteFile(t, p.Dir, "token", "\ufeff"+p.NewToken("other", events.RoleAgent)+"\r\n")
	for want, flags := range map[string][]string{
		"in use by another agent":    {"--data", a.Data},
		"not one of this pool's":     {"--token", "wrong"},
		"is for the host other":      {"--token-file", saved},
		"write NAME=EXPR":            {"--attr", "Site"},
		"--attr Site":                {"--attr", "Site=1 +"},
		"--cpus":                     {"--cpus", "-1"},
		"--memory 0":                 {"--memory", "0"},
		"/no/config":                 {"--config", "/no/config"},
		"EXECUTE = /no/dir is not a": {pool.Config(t, "EXECUTE = /no/dir")},
	} {
		out := p.Run(append([]string{"agent", "--name", "b", "--data", t.TempDir()}, flags...)...)
		if out.Code == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%v: exit %d: %s", flags, out.Code, out.Stderr)
		}
	}
}

func TestGPUsAreFoundAndHandedOutByID(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	// In place of the driver's program, which needs the hardware.
	pool.WriteFile(t, p.Dir, "nvidia-smi", "#!/bin/sh\necho GPU-aa; echo GPU-bb; echo GPU-cc\n")
	pool.Spawn(t, append(p.Env(), "PATH="+p.Dir), "agent", "--cpus", "3", "--data", t.TempDir())
	seen := filepath.Join(p.Dir, "seen")
	for gpus := range 3 {
		spec := pool.Shell("echo gpus:$CUDA_VISIBLE_DEVICES >> " + seen + "; exec sleep 600")
		spec.RequestGPUs = gpus
		p.Submit(spec)
		pool.Eventually(t, "the job to start", func() bool { return len(pool.Lines(seen)) > gpus })
	}
	if got := pool.Lines(seen); !slices.Equal(got, []string{"gpus:", "gpus:GPU-aa", "gpus:GPU-bb,GPU-cc"}) {
		t.Errorf("the jobs saw %q", got)
	}
}

func TestFailingGPUProbeIsShownAndTriedAgain(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	pool.WriteFile(t, p.Dir, "nvidia-smi", "#!/bin/sh\n[ -e "+p.Dir+"/mended ] && echo GPU-aa || { echo driver mismatch; exit 18; }\n")
	pool.Spawn(t, append(p.Env(), "PATH="+p.Dir), "agent", "--name", "ash", "--data", t.TempDir())
	pool.Eventually(t, "the fault in the status", func() bool { return strings.Contains(p.MustRun("status"), "cannot find its GPUs") })
	spec := pool.Shell("echo $CUDA_VISIBLE_DEVICES")
	spec.RequestGPUs = 1
	id := p.Submit(spec)
	if why := p.MustRun("why", id.String()); !strings.Contains(why, "ash cannot find its GPUs: nvidia-smi: driver mismatch") || strings.Contains(why, "never") {
		t.Errorf("why says:\n%s", why)
	}
	pool.WriteFile(t, p.Dir, "mended", "")
	if p.AwaitState(id, events.Completed); p.Stdout(id) != "GPU-aa\n" || strings.Contains(p.MustRun("status"), "cannot find") {
		t.Errorf("the job saw %q, and the status is:\n%s", p.Stdout(id), p.MustRun("status"))
	}
}

func TestJobHasTheUsualTimerSlackThoughItsAgentHasMore(t *testing.T) {
	t.Parallel()
	if _, err := os.ReadFile("/proc/1/timerslack_ns"); err != nil || os.Geteuid() != 0 {
		need.Missing(t, "root with CAP_SYS_NICE")
	}
	p := pool.Serve(t)
	agent := p.Agent("node", "--cpus", "1")
	id := p.Submit(pool.Shell("cat /proc/self/timerslack_ns"))
	p.AwaitState(id, events.Completed)
	if job, own := p.Stdout(id), pool.Lines(fmt.Sprintf("/proc/%d/timerslack_ns", agent.PID())); job != "50000\n" || !slices.Equal(own, []string{"1000000"}) {
		t.Errorf("the job has %q, and its agent %q", job, own)
	}
}

func TestAJobThatLeaksConnectionsToItsAgentStopsNoOther(t *testing.T) {
	t.Parallel()
	const descriptors = 200
	p := pool.Serve(t)
	agent := p.Agent("a", "--cpus", "2")
	told := filepath.Join(p.Dir, "socket")
	p.Submit(gang(1, "echo $ROOST_LAUNCHER_SOCKET > "+told+"; exec sleep 600"))
	pool.Eventually(t, "the job to start", func() bool { return len(pool.Lines(told)) == 1 })
	pool.Must(0, unix.Prlimit(agent.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: descriptors, Max: descriptors}, nil)).Or(t)
	var ended atomic.Int64
	for range descriptors + 20 {
		conn := pool.Must(net.Dial("unix", pool.Lines(told)[0])).Or(t)
		defer conn.Close()
		go func() {
			_, _ = conn.Read(make([]byte, 1))
			ended.Add(1)
		}()
	}
	pool.Eventually(t, "those past the limit to be closed", func() bool { return ended.Load() >= descriptors/2+20 })
	if job := p.AwaitState(p.Submit(pool.Shell("true")), events.Completed); job.Attempts != 1 || strings.Contains(agent.Output(), "too many open files") {
		t.Errorf("the next job took %d attempts:\n%s", job.Attempts, agent.Output())
	}
}
