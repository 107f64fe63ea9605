package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestGPUsAreChosenByKind(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	// In place of the driver's program, which needs the hardware: a T4, an A100 and two MIG instances of an H100.
	standIn := pool.Must(filepath.Abs("../services/agent/internal/gpu/testdata")).Or(t)
	pool.Spawn(t, append(p.Env(), "PATH="+standIn), "agent", "--name", "mixed", "--cpus", "8", "--data", t.TempDir())
	seen := filepath.Join(p.Dir, "seen")
	script := pool.WriteFile(t, p.Dir, "job", "#!/bin/sh\necho $CUDA_VISIBLE_DEVICES $(grep -h '^GPUs_Global' $_CONDOR_MACHINE_AD) >>"+seen+"\nexec sleep 600\n")
	submit := func(lines string) {
		p.MustRun("submit", pool.WriteFile(t, p.Dir, "job.sub", "executable = "+script+"\nrequest_gpus = 1\n"+lines+"\nqueue\n"))
	}
	expect := func(want string, args ...string) {
		t.Helper()
		if got := p.MustRun(args...); !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("roost %s lacks %q:\n%s", strings.Join(args, " "), want, got)
		}
	}
	for i, lines := range []string{"gpus_minimum_memory = 24G", "gpus_maximum_capability = 8.0\ncuda_version = 12.2", ""} {
		submit(lines)
		pool.Eventually(t, "the job to start", func() bool { return len(pool.Lines(seen)) > i })
	}
	submit(`require_gpus = regexp("A100", DeviceName)`)
	expect("is waiting for GPUs of the kind that it requires", "why", "4.0")
	submit("gpus_minimum_runtime = 12.4")
	expect("can never run: no host has 1 GPU with MaxSupportedVersion >= 12040", "why", "5.0")
	expect("mixed GPU-bbbb2222-0000 NVIDIA A100-SXM4-40GB 40960 8.0 1.0", "status", "--gpus")
	expect("slot1@mixed", "status", "--slots", "--constraint", `countMatches(MIGProfile == "2g.20gb", AvailableGPUs) == size(AvailableGPUs)`)
	expect("slot1_1@mixed", "status", "--slots", "--constraint", "GPUs_Capability == 8.0")
	expect("MIG-dddd4444-0000", "run", "--gpus", "1", "--gpu-memory", "16G", "--require-gpus", "Capability >= 9", "--", "printenv", "CUDA_VISIBLE_DEVICES")
	p.MustRun("rm", "1.0")
	pool.Eventually(t, "the job to start", func() bool { return len(pool.Lines(seen)) > 3 })
	p.MustRun("edit", "5.0", "+GPUsMinRuntime=12000")
	pool.Eventually(t, "the job to start", func() bool { return len(pool.Lines(seen)) > 4 })
	const memory = " GPUs_GlobalMemoryMb = "
	if got := pool.Lines(seen); !slices.Equal(got, []string{
		"GPU-bbbb2222-0000" + memory + "40960", "GPU-aaaa1111-0000" + memory + "15360", "MIG-eeee5555-0000" + memory + "9984",
		"GPU-bbbb2222-0000" + memory + "40960", "MIG-dddd4444-0000" + memory + "20096",
	}) {
		t.Errorf("the jobs saw %q", got)
	}
	p.Verify()
}

func TestLimitsDependOnTheHost(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	for _, net := range []string{"a", "b"} {
		p.Agent(events.HostName(net), "--cpus", "4", "--attr", fmt.Sprintf("Net=%q", net))
		p.MustRun("limits", "set", "net_"+net, "1")
	}
	gate := pool.NewGate(t)
	spec := pool.Shell(gate.Wait())
	spec.ConcurrencyLimitsExpr = `strcat("NET_", TARGET.Net)`
	first, second, third := p.Submit(spec), p.Submit(spec), p.Submit(spec)
	if a, b := p.AwaitState(first, events.Running), p.AwaitState(second, events.Running); a.Hosts[0] == b.Hosts[0] {
		t.Errorf("both jobs run on %s", a.Hosts[0])
	}
	if why := p.MustRun("why", third.String()); !strings.Contains(why, "is waiting for net_a") {
		t.Errorf("why says:\n%s", why)
	}
	gate.Open()
	p.AwaitState(third, events.Completed)
	p.Verify()
}

func needOwnCores(t *testing.T) {
	t.Helper()
	// Within a container's quota of CPU time, an agent owns no cores.
	if quota, err := os.ReadFile("/sys/fs/cgroup/cpu.max"); runtime.NumCPU() < 2 || err == nil && !strings.HasPrefix(string(quota), "max") {
		t.Skip("this needs two CPUs, and no quota")
	}
}

func TestJobsHaveCoresOfTheirOwn(t *testing.T) {
	t.Parallel()
	needOwnCores(t)
	p := pool.Serve(t)
	p.Agent("exact", "--cpus", "2")
	p.Agent("over", "--cpus", fmt.Sprint(runtime.NumCPU()+1))
	// Without those variables, nproc asks the kernel.
	const report = "echo $(env -i nproc) $(grep Cpus_allowed_list /proc/self/status | cut -f2)"
	run := func(host string, cpus int) string {
		return p.MustRun("run", "--cpus", fmt.Sprint(cpus), "--requirements", fmt.Sprintf("Machine == %q", host), "--", "sh", "-c", report)
	}
	gate, seen := pool.NewGate(t), filepath.Join(p.Dir, "seen")
	neighbour := pool.Shell(report + " >" + seen + "; " + gate.Wait())
	neighbour.Requirements = `Machine == "exact"`
	p.Submit(neighbour)
	pool.Eventually(t, "the job to start", func() bool { return len(pool.Lines(seen)) > 0 })
	if first, second := pool.Lines(seen)[0]+"\n", run("exact", 1); first == second || !strings.HasPrefix(first, "1 ") || !strings.HasPrefix(second, "1 ") {
		t.Errorf("two jobs of one CPU have %q and %q", first, second)
	}
	gate.Open()
	if got := run("exact", 2); !strings.HasPrefix(got, "2 ") {
		t.Errorf("a job of two CPUs has %q", got)
	}
	if got := run("over", 1); !strings.HasPrefix(got, fmt.Sprint(runtime.NumCPU(), " ")) {
		t.Errorf("where the host offers more than it has, a job has %q", got)
	}
}

func TestRanksStayOnTheCoresOfTheirNodes(t *testing.T) {
	t.Parallel()
	needOwnCores(t)
	withEachMPI(t, func(t *testing.T, m mpi) {
		p := pool.Up(t, "--cpus=2", "--memory=2048")
		got := printedBy(t, p, p.Submit(gangOf(2, 1, pool.Shell(onNodeZero+m.mpirun+" grep Cpus_allowed_list /proc/self/status"))))
		if len(got) != 2 || got[0] == got[1] || strings.ContainsAny(got[0]+got[1], ",-") {
			t.Errorf("the ranks may run on %q", got)
		}
	})
}
