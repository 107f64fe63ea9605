package e2e

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func wantWhy(t *testing.T, p *pool.Pool, id events.JobID, reason api.WhyReason, text string, options ...sdk.ReadOption) {
	t.Helper()
	why := pool.Must(p.Admin.Why(p.Context(), id, options...)).Or(t)
	if why.Reason != reason || !strings.Contains(why.Summary+strings.Join(why.Details, " "), text) {
		t.Errorf("why %s = [%s] %s %q, want [%s] %s", id, why.Reason, why.Summary, why.Details, reason, text)
	}
}

func TestCeilingsAndQuotas(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "4", pool.Config(t, "MAX_CPUS_PER_OWNER = 2", "GROUP_NAMES = physics", "GROUP_QUOTA_physics = 1",
		"PREEMPTION_REQUIREMENTS = SubmitterGroupResourcesInUse < SubmitterGroupQuota"))
	job := func(owner, group events.UserName, count int) (first, last events.JobID) {
		first = p.Submit(api.JobSpec{Executable: "/bin/sleep", Arguments: []string{"1000"}, Owner: owner, AccountingGroup: group, Count: count})
		return first, events.JobID{Cluster: first.Cluster, Proc: count - 1}
	}
	first, last := job("alice", "bob", 4)
	p.AwaitState(first, events.Running)
	wantWhy(t, p, last, api.Quota, "alice's ceiling: it needs 1 CPU, and other jobs hold 2 of the 2")
	before := sdk.AtSeq(pool.Must(p.Admin.Seq(p.Context())).Or(t))

	if out := p.MustRun("users", "set", "alice", "--max-cpus", "4"); !strings.Contains(out, "4 CPUs") {
		t.Errorf("users set printed %q", out)
	}
	p.AwaitState(last, events.Running)
	wantWhy(t, p, last, api.Quota, "2 of the 2", before)
	if users := pool.Must(sdk.Collect(p.Admin.Users(p.Context(), before))).Or(t); len(users) != 2 || *users[0].MaxCPUs != 2 || *users[1].Quota != 1 {
		t.Errorf("the users then were %+v, want alice and physics", users)
	}

	// The group gets back what it lent, and no more.
	first, last = job("bob", "physics", 2)
	p.AwaitState(first, events.Running)
	wantWhy(t, p, last, api.Quota, "the quota of group physics")
	p.Verify()
}

func TestMaintenanceWindow(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "2")
	if out := p.MustRun("drain", "--all", "--at", "in 20m", "--until", "+1h", "--reason", "firmware"); !strings.Contains(out, "will be drained from") {
		t.Errorf("drain printed %q", out)
	}
	long := p.Submit(api.JobSpec{Executable: "/bin/true", EstimatedRuntime: 1800})
	p.AwaitState(p.Submit(api.JobSpec{Executable: "/bin/true", EstimatedRuntime: 60}), events.Completed)
	wantWhy(t, p, long, api.Maintenance, "(firmware)")

	p.MustRun("drain", "--all", "--at", "in 1s", "--until", "+4s")
	p.AwaitState(long, events.Completed)
	got := eventTypes(p.Events(sdk.EventFilter{Types: []events.Type{events.TypeHostUndrained, events.TypeSlotMatched}}))
	if len(got) != 3 || got[1] != events.TypeHostUndrained {
		t.Errorf("the events were %v, and the long job should start after the window", got)
	}
	p.Verify()
}

func TestAPoolsDrainBindsHostsThatJoinLater(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.MustRun("drain", "--all", "--at", "in 20m", "--reason", "firmware")
	long := p.Submit(api.JobSpec{Executable: "/bin/true", EstimatedRuntime: 1800})
	p.Agent("a", "--cpus", "1")
	wantWhy(t, p, long, api.Maintenance, "(firmware)")

	p.MustRun("drain", "--all")
	short := p.Submit(api.JobSpec{Executable: "/bin/true", EstimatedRuntime: 1})
	p.Agent("b", "--cpus", "1")
	wantWhy(t, p, short, api.NoMatchingHost, "drained")

	p.MustRun("drain", "--all", "--undo")
	p.AwaitState(long, events.Completed)
	p.Agent("c", "--cpus", "1")
	p.AwaitState(p.Submit(api.JobSpec{Executable: "/bin/true", Requirements: `Machine == "c"`}), events.Completed)
	p.Verify()
}

func TestLocalJobsObeyTheirHost(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("private", "--cpus", "1", pool.Config(t, "START = False"))
	local := func(script string) events.JobID {
		spec := pool.Shell(script)
		spec.Universe, spec.RequestMemory = events.Local, 16
		return p.Submit(spec)
	}
	first := local(`echo $ROOST_HOST "[${CUDA_VISIBLE_DEVICES-all}]"`)
	wantWhy(t, p, first, api.NoMatchingHost, "START is false")

	p.Agent("submit", "--cpus", "0", pool.Config(t, "POLLING_INTERVAL = 1", "PREEMPT = TARGET.Cmd =?= \"/bin/sleep\"", "WANT_HOLD = True"))
	if p.AwaitState(first, events.Completed); p.Stdout(first) != "submit []\n" {
		t.Errorf("the job printed %q", p.Stdout(first))
	}
	greedy := local(`x=$(head -c 60000000 /dev/zero | tr '\0' x); sleep 1000`)
	slow := p.Submit(api.JobSpec{Executable: "/bin/sleep", Arguments: []string{"1000"}, Universe: events.Local})
	for id, want := range map[events.JobID]string{greedy: "16 M", slow: "WANT_HOLD"} {
		if job := p.AwaitState(id, events.Held); !strings.Contains(job.HoldReason, want) {
			t.Errorf("%s is held for %q, want %q", id, job.HoldReason, want)
		}
	}
}
