package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// mpi is one implementation, with testdata/allreduce.c built for it.
type mpi struct{ mpirun, program string }

func withEachMPI(t *testing.T, test func(*testing.T, mpi)) {
	t.Helper()
	for _, name := range []string{"openmpi", "mpich"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mpi{need.Program(t, "mpirun."+name), filepath.Join(pool.Dir(t), "allreduce")}
			if out, err := exec.Command(need.Program(t, "mpicc."+name), "-o", m.program, "testdata/allreduce.c").CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			test(t, m)
		})
	}
}

func gangOf(nodes, cpus int, spec api.JobSpec) api.JobSpec {
	spec.Universe, spec.MachineCount, spec.RequestCPUs = events.Parallel, nodes, cpus
	// MPI would use every interface, and other tests' Docker networks come and go.
	spec.Environment = map[string]string{"OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_oob_tcp_if_include": "lo", "UCX_NET_DEVICES": "lo"}
	// MPICH would ask a name server about the nodes.
	spec.Environment["RES_OPTIONS"] = "attempts:0"
	return spec
}

// printedBy waits for a job to succeed, and returns the lines of node 0's output, sorted.
func printedBy(t *testing.T, p *pool.Pool, id events.JobID) []string {
	t.Helper()
	if job := p.AwaitState(id, events.Completed); job.ExitCode == nil || *job.ExitCode != 0 {
		out := p.Run("logs", id.String(), "--stderr")
		t.Fatalf("job %s failed:\n%s%s%s", id, p.Stdout(id), out.Stdout, out.Stderr)
	}
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(p.Stdout(id)), "\n")))
}

// checkSum wants each node to have had a rank for each of its CPUs, as the job's account.
func checkSum(t *testing.T, p *pool.Pool, id events.JobID, cpus, uid int) {
	t.Helper()
	got := printedBy(t, p, id)
	var want []string
	for node, host := range p.Job(id).Hosts {
		for range cpus {
			want = append(want, fmt.Sprintf("rank %d node %d host %s uid %d", len(want), node, host, uid))
		}
	}
	want = append(want, fmt.Sprintf("sum %d of %d", len(want)*(len(want)+1)/2, len(want)))
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("job %s printed\n%s\nwant\n%s", id, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// agentUID is the account of the admin's jobs under "roost agent".
func agentUID(t *testing.T, p *pool.Pool) int {
	t.Helper()
	return pool.Must(strconv.Atoi(strings.TrimSpace(p.MustRun("run", "--", "id", "-u")))).Or(t)
}

func TestMPIAcrossAgents(t *testing.T) {
	t.Parallel()
	withEachMPI(t, func(t *testing.T, m mpi) {
		p := pool.Serve(t)
		agents := map[events.HostName]*pool.Agent{}
		for _, name := range []events.HostName{"ash", "birch", "cedar"} {
			agents[name] = p.Agent(name, "--cpus=1", "--memory=1024")
		}
		// Every node runs mpirun, and the program still runs once.
		dir := pool.Dir(t)
		id := p.Submit(gangOf(3, 1, api.JobSpec{Executable: m.mpirun, Arguments: []string{m.program, dir}}))
		ranks := func(n int) (lines []string) {
			pool.Eventually(t, fmt.Sprint(n, " ranks"), func() bool {
				if job := p.Job(id); job.State == events.Held || job.State.Finished() {
					t.Fatalf("the job is %s %s\n%s", job.State, job.HoldReason, p.Run("logs", id.String(), "--stderr").Stdout)
				}
				lines = pool.Lines(filepath.Join(dir, "ranks"))
				return len(lines) >= n
			})
			return lines
		}
		first := ranks(3)

		victim := agents[p.Job(id).Hosts[2]]
		victim.Fail(t)
		// mpirun gives up before the pool knows of the loss, and its exit must not be the job's.
		p.Await(sdk.EventFilter{Types: []events.Type{events.TypeJobVacating}}, nil)
		for _, line := range first {
			pid := pool.Must(strconv.Atoi(strings.Fields(line)[1])).Or(t)
			pool.Eventually(t, "the end of the rank "+line, func() bool { return !pool.Alive(pid) })
		}
		victim.Restart()
		ranks(6)

		p.Server.Kill(t)
		p.Restart()
		for _, agent := range agents {
			agent.Kill(t)
			agent.Restart()
		}
		pool.WriteFile(t, dir, "open", "")
		checkSum(t, p, id, 1, agentUID(t, p))
		job := p.Job(id)
		if hosts := slices.Sorted(slices.Values(job.Hosts)); job.Attempts != 2 || !slices.Equal(hosts, []events.HostName{"ash", "birch", "cedar"}) {
			t.Errorf("the job took %d attempts on %v, want 2 on all three hosts", job.Attempts, hosts)
		}
		if all := pool.Lines(filepath.Join(dir, "ranks")); len(all) != 6 {
			t.Errorf("ranks started: %q, want three for each attempt", all)
		}
		p.Verify()
	})
}

func TestMPIOnOneHost(t *testing.T) {
	t.Parallel()
	withEachMPI(t, func(t *testing.T, m mpi) {
		p := pool.Up(t, "--cpus=4", "--memory=2048")
		id := p.Submit(gangOf(2, 2, pool.Shell(onNodeZero+m.mpirun+" "+m.program)))
		checkSum(t, p, id, 2, os.Geteuid())

		// The ranks get what the script exports, and their status is mpirun's.
		spec := gangOf(2, 1, pool.Shell(`export STATUS=7; `+m.mpirun+` sh -c '[ $ROOST_NODE = 0 ] || exit $STATUS'`))
		spec.Attributes = map[string]events.Expression{"ParallelShutdownPolicy": `"WAIT_FOR_ALL"`}
		if job := p.AwaitState(p.Submit(spec), events.Completed); job.ExitCode == nil || *job.ExitCode != 7 {
			t.Errorf("the job ended as %+v, want exit code 7", job)
		}

		// Every rank hears the kill signal, though its node's own process is long gone.
		said := filepath.Join(p.Dir, "said")
		rank := pool.WriteFile(t, p.Dir, "rank", "trap 'sleep 0.1; echo saved >> "+said+"' USR1; echo up >> "+said+"; sleep 600 & wait")
		spec = gangOf(2, 1, pool.Shell(onNodeZero+"exec "+m.mpirun+" sh "+rank))
		spec.KillSignal = int(syscall.SIGUSR1)
		id = p.Submit(spec)
		pool.Eventually(t, "both ranks to start", func() bool { return len(pool.Lines(said)) == 2 })
		p.MustRun("rm", id.String())
		pool.Eventually(t, "both ranks to save their work", func() bool { return len(pool.Lines(said)) == 4 })
	})
}

func TestMPIExample(t *testing.T) {
	t.Parallel()
	need.Program(t, "/usr/bin/mpirun")
	p := pool.Up(t, "--cpus=4", "--memory=2048")
	p.MustRun("submit", filepath.Join(need.Checkout(), "docs", "examples", "mpi.sub"))
	if got, want := printedBy(t, p, events.JobID{Cluster: 1}), []string{"0", "0", "1", "1"}; !slices.Equal(got, want) {
		t.Errorf("the ranks are on nodes %q, want %q", got, want)
	}
}

// TestGangRunsAgainAfterAnAgentStops has node 0 fail over the loss before the pool can hear of it, as mpirun does.
func TestGangRunsAgainAfterAnAgentStops(t *testing.T) {
	t.Parallel()
	p, agents := twoHosts(t)
	stopping, stopped := pool.NewGate(t), pool.NewGate(t)
	id := p.Submit(gangOf(2, 2, pool.Shell("cd "+p.Dir+`; [ -e told ] && exit 0
		if [ $ROOST_NODE = 0 ]; then `+stopping.Wait()+`; exit 1; fi
		trap 'echo > told; `+stopped.Wait()+`' TERM; echo > ready; sleep 600 & wait`)))
	awaitLine(t, filepath.Join(p.Dir, "ready"))
	other := agents[p.Job(id).Hosts[1]]
	other.Signal(syscall.SIGTERM)
	awaitLine(t, filepath.Join(p.Dir, "told"))
	stopping.Open()
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeJobVacating}}, nil)
	stopped.Open()
	other.Wait(t)
	other.Restart()
	if job := p.AwaitState(id, events.Completed); job.Attempts != 2 || *job.ExitCode != 0 {
		t.Errorf("attempt %d exited %d, want attempt 2 to exit 0", job.Attempts, *job.ExitCode)
	}
}
