package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func eventTypes(evs []events.Event) (types []events.Type) {
	for _, e := range evs {
		types = append(types, e.Type)
	}
	return types
}

func TestJobEventsComeInOrder(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "2")
	id := p.Submit(api.JobSpec{Executable: "/bin/true"})
	p.AwaitCluster(id.Cluster)
	want := []events.Type{
		"job.submitted", "slot.matched", "slot.claimed", "claim.activated", "claim.deactivated", "job.completed", "claim.released",
	}
	if got := eventTypes(p.Events(sdk.EventFilter{Job: id.Target()})); !slices.Equal(got, want) {
		t.Errorf("events = %v, want %v", got, want)
	}
	p.Verify()
}

func TestJobResults(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "4")
	exits := p.Submit(pool.Shell("echo out $ROOST_JOB_ID; echo err >&2; exit 3"))
	dies := p.Submit(pool.Shell("kill -USR1 $$"))
	if cluster := p.AwaitCluster(exits.Cluster); cluster.Completed != 1 || cluster.Failed != 1 {
		t.Errorf("cluster = %+v, want one job that completed and failed", cluster)
	}
	if job := p.Job(exits); job.ExitCode == nil || *job.ExitCode != 3 || job.ExitSignal != nil {
		t.Errorf("job = %+v, want exit code 3", job)
	}
	if out, errs := p.Stdout(exits), p.MustRun("logs", "--stderr", exits.String()); out != "out 1.0\n" || errs != "err\n" {
		t.Errorf("stdout = %q, stderr = %q", out, errs)
	}
	if job := p.AwaitState(dies, events.Completed); job.ExitSignal == nil || *job.ExitSignal != 10 {
		t.Errorf("job = %+v, want signal 10", job)
	}
}

func TestFailedJobIsRetried(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "1")
	tries := filepath.Join(p.Dir, "tries")
	thirdTime := pool.Shell(fmt.Sprintf("echo >> %[1]s; [ $(wc -l < %[1]s) = 3 ]", tries))
	never := pool.Shell("exit 7")
	thirdTime.MaxRetries, never.MaxRetries = 5, 1
	if job := p.AwaitState(p.Submit(thirdTime), events.Completed); job.Attempts != 3 || *job.ExitCode != 0 {
		t.Errorf("attempts = %d, exit code = %d, want 3 and 0", job.Attempts, *job.ExitCode)
	}
	if job := p.AwaitState(p.Submit(never), events.Completed); job.Attempts != 2 || *job.ExitCode != 7 {
		t.Errorf("attempts = %d, exit code = %d, want 2 and 7", job.Attempts, *job.ExitCode)
	}
	p.Verify()
}

// awaitPIDs waits until jobs have written n process ids to a file.
func awaitPIDs(t *testing.T, path string, n int) (pids []int) {
	t.Helper()
	pool.Eventually(t, fmt.Sprintf("%d processes to start", n), func() bool { return len(pool.Lines(path)) >= n })
	for _, line := range pool.Lines(path) {
		pids = append(pids, pool.Must(strconv.Atoi(line)).Or(t))
	}
	return pids
}

func TestHoldEditReleaseRemove(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "1")
	pids := filepath.Join(p.Dir, "pids")
	id := p.Submit(pool.Shell("echo $$ >> " + pids + "; exec sleep 600"))
	first := awaitPIDs(t, pids, 1)[0]

	p.MustRun("hold", id.String())
	pool.Eventually(t, "the held job's process to end", func() bool { return !pool.Alive(first) })
	p.MustRun("edit", id.String(), "request_memory=256")
	p.MustRun("release", id.String())
	second := awaitPIDs(t, pids, 2)[1]
	if job := p.Job(id); job.Attempts != 2 || job.RequestMemory != 256 {
		t.Errorf("job = %+v, want a second attempt with 256 MiB", job)
	}

	p.MustRun("rm", id.String())
	if cluster := p.AwaitCluster(id.Cluster); cluster.Removed != 1 || pool.Alive(second) {
		t.Errorf("cluster = %+v, and its process lives: %v", cluster, pool.Alive(second))
	}
	p.Verify()
}

func TestJobThatCannotStartIsHeld(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "2")
	for cause, spec := range map[string]api.JobSpec{
		"/no/such/program": {Executable: "/no/such/program"},
		"/no/such/dir/out": {Executable: "/bin/true", Output: "/no/such/dir/out"},
		"/no/such/input":   {Executable: "/bin/true", Input: "/no/such/input"},
		"request_memory":   {Executable: "/bin/true", RequestMemoryExpr: "NoSuchAttribute * 2"},
		"$$(NoSuchThing)":  {Executable: "/bin/echo", Arguments: []string{"$$(NoSuchThing)"}, SubmitMacros: true},
	} {
		if job := p.AwaitState(p.Submit(spec), events.Held); !strings.Contains(job.HoldReason, cause) {
			t.Errorf("hold reason = %q, want it to name %s", job.HoldReason, cause)
		}
	}
	p.Verify()
}

func TestMatchingIsTwoSided(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("north", "--cpus", "2", "--attr", `Site="north"`, pool.Config(t, `START = TARGET.Project =?= "ice"`))
	p.Agent("south", "--cpus", "2", "--attr", `Site="south"`, pool.Config(t, "NUM_SLOTS = 2"))
	ice := map[string]events.Expression{"Project": `"ice"`}
	unwelcome := p.Submit(api.JobSpec{Executable: "/bin/true", Requirements: `Site == "north"`})
	for want, spec := range map[events.SlotName]api.JobSpec{
		"slot1_1@north": {Executable: "/bin/true", Requirements: `Site == "north"`, Attributes: ice},
		"slot2@south":   {Executable: "/bin/true", Rank: "SlotID", Attributes: ice},
	} {
		if job := p.AwaitState(p.Submit(spec), events.Completed); job.Slots[0] != want {
			t.Errorf("the job ran on %v, want %s", job.Slots, want)
		}
	}
	if job := p.Job(unwelcome); job.State != events.Idle || job.Attempts != 0 {
		t.Errorf("the job that START refuses is %s", job.State)
	}
}

func TestGangStartsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("a", "--cpus", "2")
	nodes := filepath.Join(p.Dir, "nodes")
	gang := pool.Shell(fmt.Sprintf(`echo $ROOST_NODE/$ROOST_NODES >> %[1]s
		[ $ROOST_NODE = 0 ] || exec sleep 600
		until [ $(wc -l < %[1]s) = 3 ]; do sleep 0.02; done`, nodes))
	gang.Universe, gang.MachineCount = events.Parallel, 3
	id := p.Submit(gang)
	p.AwaitCluster(p.Submit(api.JobSpec{Executable: "/bin/true"}).Cluster)
	if got := eventTypes(p.Events(sdk.EventFilter{Job: id.Target()})); len(got) != 1 {
		t.Fatalf("on two CPUs, a gang of three has the events %v", got)
	}

	p.Agent("b", "--cpus", "1")
	job := p.AwaitState(id, events.Completed)
	if got := slices.Sorted(slices.Values(pool.Lines(nodes))); !slices.Equal(got, []string{"0/3", "1/3", "2/3"}) || *job.ExitCode != 0 {
		t.Errorf("nodes = %v, exit code = %d", got, *job.ExitCode)
	}
	if hosts := slices.Sorted(slices.Values(job.Hosts)); !slices.Equal(hosts, []events.HostName{"a", "a", "b"}) {
		t.Errorf("hosts = %v", job.Hosts)
	}
	p.Verify()
}

func TestSerialJobsGoOnWithoutTheDedicatedScheduler(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "2", "--services", "controller,gateway")
	gang := p.Submit(api.JobSpec{Executable: "/bin/true", Universe: events.Parallel, MachineCount: 2, Priority: 10})
	p.AwaitCluster(p.Submit(api.JobSpec{Executable: "/bin/true", Count: 4}).Cluster)
	if job := p.Job(gang); job.State != events.Idle {
		t.Errorf("the gang is %s, with no service to place it", job.State)
	}
}

func TestJobsWaitForTheirParents(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "4")
	gate := pool.NewGate(t)
	parents := pool.Shell(gate.Wait() + "; exit $(Process)")
	parents.Count = 2
	good := p.Submit(parents)
	after := func(parent events.Target) events.JobID {
		return p.Submit(api.JobSpec{Executable: "/bin/true", After: []events.Target{parent}})
	}
	afterGood, afterAll := after(good.Target()), after(good.Cluster.Target())
	if why := pool.Must(p.Admin.Why(p.Context(), afterGood)).Or(t); why.Reason != api.Dependency || !strings.Contains(why.Summary, good.String()) {
		t.Errorf("why = %+v, want a dependency on %s", why, good)
	}
	gate.Open()
	p.AwaitState(afterGood, events.Completed)
	if job := p.AwaitState(afterAll, events.Held); !strings.Contains(job.HoldReason, "1.1, which exited with code 1") {
		t.Errorf("hold reason = %q", job.HoldReason)
	}

	// The pool has forgotten both parents by now, and asks its history.
	p.AwaitCluster(good.Cluster)
	p.AwaitState(after(good.Target()), events.Completed)
	p.AwaitState(after(good.Cluster.Target()), events.Held)
	p.MustRun("release", afterAll.String())
	p.AwaitState(afterAll, events.Completed)
}
