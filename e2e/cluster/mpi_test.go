package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// mpichFiles and openMPIFiles are what a host needs beside mpirun and the program's libraries.
func mpichFiles(t *testing.T) []string {
	t.Helper()
	return fleet.WithLibraries(t, need.Program(t, "hydra_pmi_proxy"))
}

func openMPIFiles(t *testing.T) []string {
	t.Helper()
	var plugins []string
	for _, pattern := range []string{"/usr/lib/*/openmpi/lib/openmpi3/*.so", "/usr/lib/*/pmix2/lib/pmix/*.so"} {
		plugins = append(plugins, pool.Must(filepath.Glob(pattern)).Or(t)...)
	}
	if len(plugins) == 0 {
		need.Missing(t, "Open MPI 4 as Debian installs it")
	}
	return append(fleet.WithLibraries(t, append(plugins, need.Program(t, "orted"))...), "/etc/openmpi", "/usr/share/openmpi")
}

// TestMPIOverThreeHosts has hosts that share no files and keep scratch in different places.
func TestMPIOverThreeHosts(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]func(*testing.T) []string{"mpich": mpichFiles, "openmpi": openMPIFiles} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mpirun, program := need.Program(t, "mpirun."+name), filepath.Join(pool.Dir(t), "allreduce")
			if out, err := exec.Command(need.Program(t, "mpicc."+name), "-o", program, "../testdata/allreduce.c").CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			image := images.Extend(t, images.Agent(t), append(fleet.WithLibraries(t, mpirun, program), files(t)...)...)
			f := fleet.Start(t, &images, fleet.Options{AgentImage: image})
			hosts := map[events.HostName]*fleet.Host{}
			for _, name := range []events.HostName{"node1", "node2", "node3"} {
				hosts[name] = f.Agent(name, "--cpus=1", "--memory=1024", "--data=/var/lib/"+string(name))
			}
			spec := pool.Shell(fmt.Sprintf("mkdir work; cd work; cp %s mine; %s ./mine %s", program, mpirun, fleet.Shared))
			spec.Owner, spec.Universe, spec.MachineCount, spec.RequestMemory = "alice", events.Parallel, 3, 512
			survivesKill(t, f, hosts, pool.Must(f.Admin.Submit(f.Context(), spec)).Or(t).First)
		})
	}
}

func survivesKill(t *testing.T, f *fleet.Fleet, hosts map[events.HostName]*fleet.Host, id events.JobID) {
	t.Helper()
	var job api.Job
	output := func(options sdk.OutputOptions) string {
		var out strings.Builder
		pool.Must(f.Admin.Output(f.Context(), id, &out, options)).Or(t)
		return out.String()
	}
	ranks := func(n int) (lines []string) {
		pool.Eventually(t, fmt.Sprint(n, " ranks"), func() bool {
			if job = pool.Must(f.Admin.Job(t.Context(), id)).Or(t); job.State == events.Held || job.State.Finished() {
				t.Fatalf("the job is %s %s\n%s", job.State, job.HoldReason, output(sdk.OutputOptions{Stderr: true}))
			}
			lines = pool.Lines(filepath.Join(f.Dir, "ranks"))
			return len(lines) >= n && len(job.Hosts) > 0
		})
		return lines
	}
	first := ranks(3)
	victim := hosts[job.Hosts[2]]
	victim.Kill()
	victim.Start()
	ranks(6)
	for _, line := range first {
		name, pid, _ := strings.Cut(line, " ")
		// The victim's pids begin anew.
		if host := hosts[events.HostName(name)]; host != victim {
			host.MustExec("test", "!", "-e", "/proc/"+pid)
		}
	}

	pool.WriteFile(t, f.Dir, "open", "")
	job, err := f.Admin.WaitJob(f.Context(), id)
	if err != nil {
		t.Fatalf("%v\n%s%s%s", err, output(sdk.OutputOptions{}), output(sdk.OutputOptions{Stderr: true}), hosts["node1"].MustExec("ps"))
	}
	var want []string
	for node, host := range job.Hosts {
		want = append(want, fmt.Sprintf("rank %d node %[1]d host %s uid 1000\n", node, host))
	}
	if got := slices.Sorted(strings.Lines(output(sdk.OutputOptions{}))); !slices.Equal(got, append(want, "sum 6 of 3\n")) || job.Attempts != 2 {
		t.Errorf("attempt %d printed %q, want attempt 2 to print %q and the sum\n%s", job.Attempts, got, want, output(sdk.OutputOptions{Stderr: true}))
	}
	for _, host := range hosts {
		if left := host.MustExec("find", "/tmp", "/dev/shm", "-name", "roost-gang-*"); left != "" {
			t.Errorf("%s is left with %s", host.Name, left)
		}
	}
	f.Verify()
}
