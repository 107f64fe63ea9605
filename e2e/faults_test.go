package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// These are the five faults that HTCondor's users report.

// atOnce bounds the time from the event that lets a job start to its match.
// It allows for a busy disk, and is far below any claim's timeout. The benchmarks hold the milliseconds.
const atOnce = 5 * time.Second

func gang(nodes int, script string) api.JobSpec {
	spec := pool.Shell(script)
	spec.Universe, spec.MachineCount = events.Parallel, nodes
	return spec
}

func awaitEvent(p *pool.Pool, kind events.Type, id events.JobID) events.Event {
	return p.Await(sdk.EventFilter{Job: id.Target(), Types: []events.Type{kind}}, nil)
}

func why(t *testing.T, p *pool.Pool, id events.JobID) api.Why {
	t.Helper()
	return pool.Must(p.Admin.Why(p.Context(), id)).Or(t)
}

func TestIdleClaimsBlockNobody(t *testing.T) {
	p := pool.Up(t, "--cpus", "16", pool.Config(t, "NUM_SLOTS = 16", "UNUSED_CLAIM_TIMEOUT = 600"))
	gate := pool.NewGate(t)
	wide := p.Submit(gang(16, "[ $ROOST_NODE = 0 ] || exec sleep 600; "+gate.Wait()))
	p.AwaitState(wide, events.Running)
	serial := p.Submit(api.JobSpec{Executable: "/bin/true", Owner: "bob"})
	gate.Open()
	p.AwaitState(serial, events.Completed)
	if wait := awaitEvent(p, events.TypeSlotMatched, serial).Time.Sub(awaitEvent(p, events.TypeClaimDeactivated, wide).Time); wait > atOnce {
		t.Errorf("the serial job waited %s for a free slot", wait)
	}
	p.Verify()
}

func TestFullSlotShowsExhausted(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "4", "--memory", "8192")
	first := p.Submit(api.JobSpec{Executable: "/bin/sleep", Arguments: []string{"600"}, Count: 4, Owner: "alice"})
	p.AwaitState(events.JobID{Cluster: first.Cluster, Proc: 3}, events.Running)
	waiting := p.Submit(api.JobSpec{Executable: "/bin/true", Owner: "bob"})
	for _, slot := range pool.Must(sdk.Collect(p.Admin.Slots(p.Context(), sdk.SlotFilter{}))).Or(t) {
		if slot.Type == api.Partitionable && (slot.State != api.Exhausted || !strings.Contains(slot.Detail, "CPU")) {
			t.Errorf("slot = %+v, want Exhausted for want of CPUs", slot)
		}
	}
	if status := p.MustRun("status"); !strings.Contains(status, "Exhausted") || strings.Contains(status, "Unclaimed") {
		t.Errorf("roost status:\n%s", status)
	}
	if text := p.MustRun("why", waiting.String()); why(t, p, waiting).Reason != api.ResourcesBusy || !strings.Contains(text, "CPU") || !strings.Contains(text, "alice") {
		t.Errorf("roost why:\n%s", text)
	}
}

func TestLaterUserGetsTheNextSlot(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	for i := range 10 {
		p.Agent(events.HostName(fmt.Sprint("host", i)), "--cpus", "1")
	}
	gate := pool.NewGate(t)
	many := pool.Shell("[ $(Process) = 0 ] || exec sleep 600; " + gate.Wait())
	many.Count, many.Owner = 100, "alice"
	first := p.Submit(many)
	p.AwaitState(events.JobID{Cluster: first.Cluster, Proc: 9}, events.Running)
	later := pool.Must(p.Admin.Submit(p.Context(), api.JobSpec{Executable: "/bin/true", Owner: "bob"})).Or(t)
	gate.Open()
	next := p.Await(sdk.EventFilter{After: later.Seq, Types: []events.Type{events.TypeSlotMatched}}, nil)
	if job := next.Data.(*events.SlotMatched).Job; job != later.First {
		t.Errorf("the next slot went to %s, not to the later user's %s", job, later.First)
	}
}

func TestWaitingGangHoldsBackOnlyWhatItCouldUse(t *testing.T) {
	p := pool.Serve(t)
	for name, host := range map[events.HostName][2]string{"a": {"4", "ipno"}, "b": {"4", "ipno"}, "c": {"4", "ipnofast"}, "d": {"8", "ipnofast"}} {
		p.Agent(name, "--cpus", host[0], "--attr", fmt.Sprintf("SupportedMPIQueue=%q", host[1]))
	}
	p.Agent("e", "--cpus", "2")
	gate := pool.NewGate(t)
	fast, other := gang(4, "[ $ROOST_NODE = 0 ] || exec sleep 600; "+gate.Wait()), gang(4, "true")
	fast.Count, fast.Requirements, other.Requirements = 5, `SupportedMPIQueue =?= "ipnofast"`, `SupportedMPIQueue =?= "ipno"`
	five := p.Submit(fast).Cluster
	p.AwaitState(events.JobID{Cluster: five, Proc: 2}, events.Running)

	id := p.Submit(other)
	p.AwaitState(id, events.Completed)
	if wait := awaitEvent(p, events.TypeSlotMatched, id).Time.Sub(p.Job(id).SubmittedAt); wait > atOnce {
		t.Errorf("the job for idle hosts waited %s", wait)
	}
	if cluster := pool.Must(p.Admin.Cluster(p.Context(), five)).Or(t); cluster.Running != 3 || cluster.Idle != 2 {
		t.Errorf("cluster = %+v, want three running and two idle", cluster)
	}
	gate.Open()
	p.AwaitCluster(five)
	p.Verify()
}

func TestLeftoverClaimsDoNotDefeatALimit(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "8", pool.Config(t, "NUM_SLOTS = 8", "license1_LIMIT = 2", "UNUSED_CLAIM_TIMEOUT = 600"))
	ran := filepath.Join(p.Dir, "ran")
	submit := func(amount events.Amount) events.JobID {
		spec := gang(2, "[ $ROOST_NODE != 0 ] || echo $ROOST_JOB_ID >> "+ran)
		spec.ConcurrencyLimits = map[events.LimitName]events.Amount{"license1": amount}
		return p.Submit(spec)
	}
	first, second, third := submit(3), submit(2), submit(3)
	p.AwaitCluster(second.Cluster)
	// By the time that a later job has run on the leftover claims, the others have had their chance.
	p.AwaitCluster(submit(1).Cluster)
	if got := strings.Join(pool.Lines(ran), " "); got != "2.0 4.0" {
		t.Errorf("the jobs that ran are %s", got)
	}
	for _, id := range []events.JobID{first, third} {
		if why := why(t, p, id); why.Reason != api.LimitTooSmall || !why.Never || !strings.Contains(why.Summary, "never") {
			t.Errorf("why = %+v", why)
		}
	}
	p.Verify()
}
