package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func wantRefusal(t *testing.T, want string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

func TestPoolRulesBindSubmissionsAndEdits(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t, pool.Config(t,
		"ALLOW_WRITE = alice@*, m*@example.org", "DENY_WRITE = mallory@*", "MAX_JOBS_PER_OWNER = 6", "MAX_JOBS_PER_SUBMISSION = 4",
		"JOB_DEFAULT_REQUESTMEMORY = 1G", "SUBMIT_ATTRS = Lab", `Lab = "optics"`,
		"SUBMIT_REQUIREMENT_NAMES = Small, Named", "SUBMIT_REQUIREMENT_Small = TARGET.RequestCpus <= 2 && RequestMemory <= 4096",
		`SUBMIT_REQUIREMENT_Small_REASON = strcat("too large for ", Owner)`,
		"SUBMIT_REQUIREMENT_Named = JobBatchName =!= undefined", "SUBMIT_REQUIREMENT_Named_IS_WARNING = true",
		"JOB_TRANSFORM_NAMES = Moon", "JOB_TRANSFORM_Moon @=end", `REQUIREMENTS Project =?= "moon"`,
		`SET Tier "gold"`, "SET JobPrio 0", "EVALSET RequestMemory RequestMemory * 2", "SET Requirements $(MY.Requirements) && Lunar", "RENAME Old New", "@end"))
	client := func(name events.UserName) *sdk.Client { return p.Client(p.NewToken(name, events.RoleUser)) }
	alice, ctx := client("alice"), p.Context()
	submit := func(by *sdk.Client, spec api.JobSpec) error {
		spec.Executable = "/bin/true"
		_, err := by.Submit(ctx, spec)
		return err
	}
	wantRefusal(t, "DENY_WRITE", submit(client("mallory"), api.JobSpec{}))
	wantRefusal(t, "ALLOW_WRITE", submit(client("bob"), api.JobSpec{}))
	for name, want := range map[events.UserName]int{"mallory": http.StatusForbidden, "bob": http.StatusForbidden, "alice": http.StatusNoContent} {
		if status, body := p.HTTP(p.NewToken(name, events.RoleUser), http.MethodPut, "/v1/files/"+string(events.DigestOf([]byte("x"))), "x"); status != want {
			t.Errorf("%s's upload gave %d: %s", name, status, body)
		}
	}
	wantRefusal(t, "MAX_JOBS_PER_SUBMISSION of 4", submit(alice, api.JobSpec{Count: 5}))
	for _, large := range []api.JobSpec{{RequestCPUs: 3}, {Count: 3, RequestCPUsExpr: "ProcId + 1"}, {RetryRequestMemory: []events.Megabytes{8192}}} {
		wantRefusal(t, "too large for alice", submit(alice, large))
	}

	moon := map[string]events.Expression{"Project": `"moon"`}
	submitted := pool.Must(alice.SubmitCluster(ctx, api.ClusterSpec{
		Common: api.JobSpec{Executable: "/bin/true", Priority: 5, Requirements: "A || B", Attributes: map[string]events.Expression{"Old": "1"}},
		Jobs:   []api.JobSpec{{Attributes: moon}, {Count: 2, RequestMemory: 100}},
	})).Or(t)
	if !strings.Contains(submitted.Warning, "SUBMIT_REQUIREMENT_Named") {
		t.Errorf("the warning is %q", submitted.Warning)
	}
	job := func(proc int) events.JobID { return events.JobID{Cluster: submitted.Cluster, Proc: proc} }
	expect := func(proc int, want string) {
		t.Helper()
		ad := pool.Must(alice.Job(ctx, job(proc), sdk.WithAd())).Or(t).Ad
		var got []string
		for _, name := range []string{"Lab", "Tier", "JobPrio", "RequestMemory", "Old", "New", "Requirements"} {
			got = append(got, string(ad[name]))
		}
		if strings.Join(got, ",") != want {
			t.Errorf("job %d has %s, want %s", proc, strings.Join(got, ","), want)
		}
	}
	edit := func(proc int, edit api.JobEdit) error {
		_, err := alice.Edit(ctx, job(proc).Target(), edit)
		return err
	}
	const transformed, plain = `"optics","gold",0,2048,,1,(A || B) && Lunar`, `"optics",,5,100,1,,A || B`
	expect(0, transformed)
	expect(1, plain)
	wantRefusal(t, "too large", edit(1, api.JobEdit{RequestCPUs: new(3)}))
	// The first edit undoes nothing and doubles nothing. The second brings its job under the transform.
	if err := errors.Join(edit(0, api.JobEdit{Priority: new(9), Attributes: map[string]events.Expression{"tier": "", "Lab": ""}}), edit(2, api.JobEdit{Attributes: moon})); err != nil {
		t.Fatal(err)
	}
	expect(0, transformed)
	expect(1, plain)
	expect(2, strings.Replace(transformed, "2048", "200", 1))
	wantRefusal(t, "alice has 3 jobs in the queue", submit(alice, api.JobSpec{Count: 4}))
	if err := submit(client("mia"), api.JobSpec{Count: 4}); err != nil {
		t.Error(err)
	}
	for seq, want := range map[events.Seq]bool{1: false, submitted.Seq: true} {
		if status, body := p.HTTP(p.Token, http.MethodGet, fmt.Sprint("/v1/config?at=", seq), ""); status != http.StatusOK || strings.Contains(body, "JOB_TRANSFORM_Moon") != want {
			t.Errorf("at event %d the config was %s", seq, body)
		}
	}
	p.Verify()
}

func TestAServerRefusesAnAccessRuleThatItWouldNotApply(t *testing.T) {
	t.Parallel()
	for _, rule := range []string{"ALLOW_WRITE = *.example.org", "DENY_WRITE = 10.0.0.0/8", "DENY_READ = eve@*"} {
		server := pool.Spawn(t, nil, "server", "--data", pool.Dir(t), "--listen", "127.0.0.1:0", pool.Config(t, rule))
		if server.Wait(t) == 0 || !strings.Contains(server.Output(), ":1: "+strings.Fields(rule)[0]+" is not applied") {
			t.Errorf("with %s the server said:\n%s", rule, server.Output())
		}
	}
}

func TestAWorkflowIsHeldWhenItsOwnerIsDenied(t *testing.T) {
	t.Parallel()
	config := pool.WriteFile(t, pool.Dir(t), "config", "")
	p, gate := pool.Up(t, "--cpus=1", "--config", config), pool.NewGate(t)
	pool.WriteFile(t, p.Dir, "wait.sh", "#!/bin/sh\n"+gate.Wait()+"\n")
	pool.WriteFile(t, p.Dir, "node.sub", "executable = wait.sh\nqueue\n")
	pool.WriteFile(t, p.Dir, "one.dag", "JOB A node.sub\n")
	p.MustRun("submit", "--token", p.NewToken("mallory", events.RoleUser), "one.dag")
	p.Await(sdk.EventFilter{Job: events.ClusterID(2).Target(), Types: []events.Type{events.TypeClaimActivated}}, nil)
	pool.WriteFile(t, filepath.Dir(config), "config", "DENY_WRITE = mallory@*\n")
	p.Server.Signal(syscall.SIGHUP)
	if job := p.AwaitState(events.JobID{Cluster: 1}, events.Held); !strings.Contains(job.HoldReason, "DENY_WRITE") {
		t.Errorf("the workflow is held because %q", job.HoldReason)
	}
	gate.Open()
	p.Verify()
}

func TestPoolsPeriodicRulesAndAdminsHolds(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t, pool.Config(t,
		"SYSTEM_PERIODIC_HOLD_NAMES = Odd", "SYSTEM_PERIODIC_HOLD_Odd = ProcId == 1 && NumHolds == 0", "SYSTEM_PERIODIC_HOLD_Odd_SUBCODE = 7",
		"SYSTEM_PERIODIC_RELEASE = HoldReasonCode == 1 || HoldReasonSubCode == 7", "SYSTEM_PERIODIC_REMOVE = LastHoldReasonCode == 26"))
	alice, ctx := p.Client(p.NewToken("alice", events.RoleUser)), p.Context()
	cluster := pool.Must(alice.Submit(ctx, api.JobSpec{Executable: "/bin/true", Count: 3})).Or(t).Cluster
	first, last := events.JobID{Cluster: cluster}, events.JobID{Cluster: cluster, Proc: 2}
	pool.Must(alice.Hold(ctx, first.Target(), "")).Or(t)
	p.MustRun("hold", first.String(), "--reason", "fills the file server")
	p.AwaitState(events.JobID{Cluster: cluster, Proc: 1}, events.Removed)
	if p.Job(first).State != events.Held || p.Job(last).State != events.Idle {
		t.Errorf("the other jobs are %s and %s", p.Job(first).State, p.Job(last).State)
	}
	_, err := alice.Release(ctx, first.Target(), "")
	if wantRefusal(t, "fills the file server", err); !errors.Is(err, sdk.ErrForbidden) {
		t.Errorf("the owner's release gave %v", err)
	}
	pool.Must(alice.Hold(ctx, last.Target(), "")).Or(t)
	if released := pool.Must(alice.Release(ctx, cluster.Target(), "")).Or(t); released.Count != 1 || released.Warning == "" {
		t.Errorf("the release of the cluster gave %+v", released)
	}
	p.MustRun("release", first.String())
	p.AwaitState(first, events.Idle)
	p.Verify()
}

func TestAWorkflowWaitsForRoomInItsOwnersQueue(t *testing.T) {
	t.Parallel()
	d := newDAGDir(t, pool.Up(t, "--cpus", "2", pool.Config(t, "MAX_JOBS_PER_OWNER = 2")), "JOB A node.sub", "JOB B node.sub")
	gate := pool.NewGate(t)
	d.write("A.sh", gate.Wait())
	d.write("B.sh", gate.Wait())
	id := d.submit()
	d.AwaitState(id, events.Running)
	pool.Eventually(t, "the workflow to wait", func() bool {
		out := d.Run("logs", id.String())
		return strings.Contains(out.Stdout+out.Stderr, "MAX_JOBS_PER_OWNER")
	})
	gate.Open()
	d.end(id, 0)
}
