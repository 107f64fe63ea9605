package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func TestRestartedAgentTakesUpItsJobs(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	a := d.host("far", "elsewhere", 4)
	pids, meanwhile, later := filepath.Join(d.Dir, "pids"), pool.NewGate(t), pool.NewGate(t)
	job := func(gate pool.Gate, end string) string {
		return "echo $$ >> " + pids + "; echo before; " + gate.Wait() + "; echo after; " + end
	}
	ends := d.Submit(pool.Shell(job(meanwhile, "exit 3")))
	endsPID := awaitPIDs(t, pids, 1)[0]
	runs, removed := d.Submit(pool.Shell(job(later, "true"))), d.Submit(pool.Shell(job(pool.NewGate(t), "true")))
	dir := d.dir(map[string]string{"run": "#!/bin/sh\n" + job(later, "cp in made"), "in": "x"})
	travels, _ := d.submit(dir, "executable = DIR/run\ntransfer_input_files = in\noutput = out\nqueue")
	awaitPIDs(t, pids, 4)

	a.Kill(t)
	meanwhile.Open()
	pool.Eventually(t, "a job to end without its agent", func() bool { return !pool.Alive(endsPID) })
	d.MustRun("rm", removed.String())
	if err := os.Remove(filepath.Join(dir, "in")); err != nil {
		t.Fatal(err)
	}
	a.Restart()
	d.AwaitCluster(removed.Cluster)
	a.Kill(t)
	a.Restart()
	later.Open()

	for id, code := range map[events.JobID]int{ends: 3, runs: 0, travels: 0} {
		if job := d.AwaitState(id, events.Completed); job.Attempts != 1 || *job.ExitCode != code || d.Stdout(id) != "before\nafter\n" {
			t.Errorf("attempt %d of %s exited %d and printed %q", job.Attempts, id, *job.ExitCode, d.Stdout(id))
		}
	}
	if names, _ := filepath.Glob(dir + "/*"); !slices.Equal(names, []string{dir + "/made", dir + "/out", dir + "/run"}) || len(pool.Lines(pids)) != 4 {
		t.Errorf("after %d starts, the submit directory has %q", len(pool.Lines(pids)), names)
	}
	if joins := d.Events(sdk.EventFilter{Types: []events.Type{events.TypeHostJoined}}); len(joins) != 4 {
		t.Errorf("the log has %d joins, want one for each of the agents' four starts", len(joins))
	}
	d.Verify()
}

func TestJobThatWasAskedToStopHasNotFinishedAfterARestart(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	a := p.Agent("a")
	notes, saved := filepath.Join(p.Dir, "notes"), pool.NewGate(t)
	id := p.Submit(saver(notes, saved))
	awaitNotes(t, notes, "up")
	p.MustRun("drain", "a", "--evict")
	awaitNotes(t, notes, "up", "TERM")
	a.Kill(t)
	saved.Open()
	awaitNotes(t, notes, "up", "TERM", "saved")
	a.Restart()
	if requeued := awaitRequeue(t, p, id); requeued.Cause != events.CauseEvicted {
		t.Errorf("requeued = %+v", requeued)
	}
}

func TestJobsOfAnAgentThatStaysAwayDieAtTheLease(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t, pool.Config(t, "JOB_DEFAULT_LEASE_DURATION = 4"))
	a := p.Agent("a")
	pids := filepath.Join(p.Dir, "pids")
	p.Submit(pool.Shell(fmt.Sprintf("(setsid sleep 600 & echo $! >> %[1]s); echo $PPID >> %[1]s; echo $$ >> %[1]s; exec sleep 600", pids)))
	first := awaitPIDs(t, pids, 3)
	a.Kill(t)
	p.Agent("b")
	if awaitPIDs(t, pids, 4); pool.Alive(first[0]) || pool.Alive(first[2]) {
		t.Error("the job has two live copies")
	}
	pool.Eventually(t, "the supervisor to end", func() bool { return !pool.Alive(first[1]) })
	p.Verify()
}

func TestLauncherOutlastsItsAgents(t *testing.T) {
	t.Parallel()
	p, agents := twoHosts(t)
	up, gate := filepath.Join(p.Dir, "up"), pool.NewGate(t)
	id := p.Submit(gangOf(2, 2, pool.Shell(onNodeZero+`
		(seq 1 30000; echo > `+up+`; `+gate.Wait()+`; seq 30001 60000) | { $ROOST_RSH gang-node1 'cat; exit 5'; echo $?; } | cksum
		(seq 1 60000; echo 5) | cksum
		$ROOST_RSH gang-node1 'echo $ROOST_NODE'`)))
	awaitLine(t, up)
	for _, a := range agents {
		a.Kill(t)
	}
	gate.Open()
	for _, a := range agents {
		a.Restart()
	}
	job := p.AwaitState(id, events.Completed)
	if got := strings.Split(p.Stdout(id), "\n"); job.Attempts != 1 || len(got) != 4 || got[0] != got[1] || got[2] != "1" {
		t.Errorf("attempt %d printed %q, and %q", job.Attempts, got, p.Run("logs", id.String(), "--stderr").Stdout)
	}
	p.Verify()
}

func TestRestartWithSlotsTooSmallKeepsTheJobs(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	config := pool.Config(t, "NUM_CPUS = 2")
	a, gate := p.Agent("a", config), pool.NewGate(t)
	pids := filepath.Join(p.Dir, "pids")
	spec := pool.Shell("echo $$ >> " + pids + "; " + gate.Wait())
	spec.RequestCPUs = 2
	id := p.Submit(spec)
	awaitPIDs(t, pids, 1)
	a.Kill(t)
	path := strings.TrimPrefix(config, "--config=")
	pool.WriteFile(t, filepath.Dir(path), filepath.Base(path), "NUM_CPUS = 1")
	a.Restart()
	gate.Open()
	if job := p.AwaitState(id, events.Completed); job.Attempts != 1 || !strings.Contains(a.Output(), "drain the host first") {
		t.Errorf("the job took %d attempts", job.Attempts)
	}
}
