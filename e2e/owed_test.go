package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// explains waits until why gives a reason, with some words in its summary or details.
func (d domains) explains(id events.JobID, reason api.WhyReason, words string) {
	d.tb.Helper()
	pool.Eventually(d.tb, "why "+id.String()+" to say "+words, func() bool {
		why := pool.Must(d.Admin.Why(d.Context(), id)).Or(d.tb)
		return why.Reason == reason && strings.Contains(why.Summary+strings.Join(why.Details, " "), words)
	})
}

func (d domains) ranOnce(id events.JobID) {
	d.tb.Helper()
	if job := d.succeeds(id); job.Attempts != 1 {
		d.tb.Errorf("job %s ran %d times", id, job.Attempts)
	}
}

// home runs a command of a user in the domain "home".
func (d domains) home(args ...string) string {
	d.tb.Helper()
	command := pool.Spawn(d.tb, append(d.Env(), "ROOST_FILESYSTEM_DOMAIN=home"), args...)
	if command.Wait(d.tb) != 0 {
		d.tb.Fatal(command.Output())
	}
	return command.Output()
}

func TestOutputsStayOwedUntilTheirAgentIsBack(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 3)
	gate, dir, locked := pool.NewGate(t), d.dir(files{"result": "old\n"}), d.dir(files{"taken/x": ""})
	started := func(dir, script string, change func(*api.JobSpec)) events.JobID {
		id := d.raw(dir, "echo started; "+script, change)
		pool.Eventually(t, "the job to start", func() bool { return d.Stdout(id) != "" })
		return id
	}
	first := started(dir, gate.Wait()+"; echo new > result", func(s *api.JobSpec) { s.Log = "log" })
	failing := started(locked, gate.Wait()+"; echo 1 > taken; echo 2 > other", func(*api.JobSpec) {})
	removed := started(dir, "sleep 600", func(s *api.JobSpec) { s.Output = "last-words" })
	second := d.raw(dir, "cp result final", func(s *api.JobSpec) {
		s.TransferInputFiles, s.After = []string{"result"}, []events.Target{first.Target()}
	})
	desk.Stop(t)
	gate.Open()
	d.MustRun("rm", removed.String())
	d.explains(first, api.NotIdle, "exited with code 0, and its outputs wait in the pool for the agent on desk")
	d.explains(second, api.Dependency, "has outputs that wait")
	d.AwaitCluster(removed.Cluster)
	if out := d.Run("hold", first.String()); out.Code == 0 || !strings.Contains(out.Stderr, "has exited") {
		t.Errorf("a hold would make it run again: %+v", out)
	}
	// They take no slot meanwhile.
	d.succeeds(d.Submit(api.JobSpec{Executable: "/bin/true", RequestCPUs: 3}))
	d.Server.Kill(t)
	d.Restart()

	desk.Restart()
	d.ranOnce(first)
	d.succeeds(second)
	d.isHeld(failing, events.HoldOutputTransfer, "cannot write "+locked+"/taken")
	pool.Eventually(t, "the removed job's output", func() bool { return d.Job(removed).Artifacts[0].Delivered })
	if log := strings.Join(pool.Lines(dir+"/log"), "\n"); !strings.Contains(log, "Job terminated") || os.Remove(dir+"/log") != nil {
		t.Errorf("the job log has %q", log)
	}
	d.has(dir, files{"result": "new\n", "final": "new\n", "last-words": "started\n"})
	d.has(locked, files{"taken/x": "", "other": "2\n"})
	d.Verify()
}

func TestOutputsWithoutAnAgentAreOwedUntilFetchedOrOneJoins(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("far", "away", 1)
	for _, write := range []func(events.JobID){
		func(id events.JobID) { d.home("fetch", id.String()) },
		func(events.JobID) { d.host("desk", "home", 0) },
	} {
		dir := d.dir(files{"result": "old\n"})
		first, _ := d.submit(dir, "shell = echo new > result\nqueue")
		d.succeeds(first)
		second, _ := d.submit(dir, "shell = cat result\ntransfer_input_files = result\nafter = "+first.Cluster.Target().String()+"\nqueue")
		d.explains(second, api.Dependency, "no agent is in their filesystem domain")
		write(first)
		if d.succeeds(second); d.Stdout(second) != "new\n" || !d.Job(first).Artifacts[0].Delivered {
			t.Errorf("the second job read %q, and the first has %+v", d.Stdout(second), d.Job(first).Artifacts)
		}
	}
	d.Verify()
}

func TestOwnerWhoIsOwedTooMuchWaitsAloneAndLosesNothing(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.reconfigure("FILE_OWED_JOBS = 2")
	pool.Eventually(t, "the bound", func() bool { return pool.Must(d.Admin.PoolConfig(d.Context())).Or(t).FileOwedJobs == 2 })
	d.host("far", "away", 1)
	dir := d.dir(nil)
	first, _ := d.submit(dir, "shell = echo $(Process) > result$(Process)\nqueue 4")
	job := func(proc int) events.JobID { return events.JobID{Cluster: first.Cluster, Proc: proc} }
	d.explains(job(2), api.Quota, "is owed the outputs of 2 jobs")
	d.succeeds(d.raw("", "true", func(s *api.JobSpec) { s.Owner = "another" }))

	d.home("fetch", first.String())
	d.succeeds(job(2))
	d.explains(job(3), api.Quota, "those of "+job(1).String()+" wait in the pool")
	d.host("desk", "home", 0)
	for proc := range 4 {
		pool.Eventually(t, "the result of "+job(proc).String(), func() bool { return len(pool.Lines(fmt.Sprint(dir, "/result", proc))) == 1 })
	}
	d.Verify()
}

func TestAJobAfterAnotherWaitsForAStoppedAgentInPlaceOfReadingOldInputs(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 1)
	desk.Stop(t)
	dir := d.dir(files{"result": "old\n"})
	first, _ := d.submit(dir, "shell = echo new > result\nqueue")
	second, _ := d.submit(dir, "shell = cat result\ntransfer_input_files = result\nrequest_cpus = 2\nafter = "+first.Cluster.Target().String()+"\nqueue")
	desk.Restart()
	d.succeeds(first)
	desk.Stop(t)
	d.host("late", "away", 2)
	pool.Eventually(t, "the second job to start", func() bool { return d.Job(second).Attempts > 0 })
	desk.Restart()
	if d.succeeds(second); d.Stdout(second) != "new\n" {
		t.Errorf("the second job read %q", d.Stdout(second))
	}
}

func TestAWorkflowsChildWaitsForOwedOutputs(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 1)
	gate := pool.NewGate(t)
	dir := d.dir(files{
		"result": "old\n", "two.dag": "JOB A a.sub\nJOB B b.sub\nPARENT A CHILD B\n",
		"a.sub": "shell = echo started; " + gate.Wait() + "; echo new > result\nqueue\n",
		"b.sub": "shell = cat result\ntransfer_input_files = result\nqueue\n",
	})
	command := pool.SpawnBinary(t, "env", append(d.Env(), "ROOST_FILESYSTEM_DOMAIN=home"), "-C", dir, pool.Binary(), "submit", "two.dag")
	if command.Wait(t) != 0 {
		t.Fatal(command.Output())
	}
	workflow, a, b := events.JobID{Cluster: 1}, events.JobID{Cluster: 2}, events.JobID{Cluster: 3}
	d.Await(sdk.EventFilter{Job: a.Target(), Types: []events.Type{events.TypeClaimActivated}}, nil)
	pool.Eventually(t, "A to start", func() bool { return d.Stdout(a) != "" })
	desk.Stop(t)
	gate.Open()
	d.explains(a, api.NotIdle, "its outputs wait in the pool")
	desk.Restart()
	if d.succeeds(workflow); d.Stdout(b) != "new\n" {
		t.Errorf("the child read %q", d.Stdout(b))
	}
	d.ranOnce(a)
}

func TestAgentThatStopsInATransferDoesNotRunTheJobAgain(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"stopped": syscall.SIGTERM, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDomains(t)
			d.host("desk", "home", 0)
			far := d.host("far", "away", 1)
			gate, dir := pool.NewGate(t), d.dir(nil)
			id := d.raw(dir, "echo started; "+gate.Wait()+"; mkdir d; echo result > d/out", func(s *api.JobSpec) {
				s.Output, s.TransferOutputFiles = "printed", []string{"d"}
			})
			pool.Eventually(t, "the job to start", func() bool { return d.Stdout(id) != "" })
			d.Server.Kill(t)
			gate.Open()
			pool.Eventually(t, "the host to try", func() bool { return strings.Contains(far.Output(), "cannot transfer") })
			far.Signal(signal)
			far.Wait(t)
			d.Restart()
			far.Restart()
			d.ranOnce(id)
			d.has(dir, files{"d/out": "result\n", "printed": "started\n"})
			d.Verify()
		})
	}
}

func TestCrashIsToldBeforeAMissingOutput(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	d.host("far", "away", 1)
	id := d.raw(d.dir(nil), "exit 3", func(s *api.JobSpec) { s.TransferOutputFiles = []string{"result"} })
	d.isHeld(id, events.HoldOutputTransfer, "cannot read result")
	for _, command := range []string{"why", "queue", "history"} {
		out := d.MustRun(command, id.String())
		if before, _, _ := strings.Cut(out, "cannot"); !strings.Contains(before, "exit code 3") {
			t.Errorf("%s says:\n%s", command, out)
		}
	}
}

func TestQuotaDelaysOnlyItsOwnerAndLosesNothing(t *testing.T) {
	t.Parallel()
	need.Root(t)
	d := newDomains(t)
	d.reconfigure("FILE_QUOTA_MB = 2")
	pool.Eventually(t, "the quota", func() bool { return pool.Must(d.Admin.PoolConfig(d.Context())).Or(t).FileQuota == 2 })
	d.host("desk", "home", 0)
	far := d.host("far", "away", 1)
	const noise = "head -c 1500000 /dev/urandom"
	dir := d.dir(nil)
	alices := func(script, output string) events.JobID {
		return d.raw(dir, script, func(s *api.JobSpec) { s.Owner, s.Output = "alice", output })
	}
	// What was delivered gives way.
	d.succeeds(alices(noise, "out"))
	d.succeeds(alices(noise, "out"))

	kept := alices(noise, "")
	d.succeeds(kept)
	waiting := alices("echo 42 > result; "+noise+" | tee large", "")
	d.explains(waiting, api.Quota, "past their quota of 2 MiB")
	next := alices("true", "")
	d.explains(next, api.Quota, "room for the outputs of job "+waiting.String())
	d.succeeds(d.Submit(pool.Shell(noise)))
	if len(pool.Lines(dir+"/result")) != 1 || len(d.Stdout(waiting)) != 1500000 {
		t.Error("what fits was not delivered, or what waits cannot be read")
	}
	pool.WriteFile(t, dir, "result", "edited\n")
	far.Stop(t)
	far.Restart()

	alice, bob := d.Client(d.NewToken("alice", events.RoleUser)), d.NewToken("bob", events.RoleUser)
	stored := pool.Must(alice.Files(d.Context(), "")).Or(t)
	if big := stored.Items[0]; len(stored.Owners) != 1 || big.Job != kept || big.Name != "stdout" || !big.OnlyCopy {
		t.Errorf("alice sees %+v", stored)
	}
	for _, call := range [][2]string{{http.MethodGet, "owner=alice"}, {http.MethodDelete, "owner=alice&all=true"}, {http.MethodDelete, "job=" + kept.String()}} {
		if status, body := d.HTTP(bob, call[0], "/v1/files?"+call[1], ""); status != http.StatusForbidden {
			t.Errorf("bob's %s: %d %s", call, status, body)
		}
	}
	if listed := d.MustRun("files", "--owner", "alice"); !strings.Contains(listed, "until deleted  "+kept.String()) {
		t.Errorf("roost files says:\n%s", listed)
	}
	d.MustRun("files", "rm", kept.String())
	d.ranOnce(waiting)
	d.succeeds(next)
	if result, large := pool.Lines(dir+"/result"), pool.Must(os.Stat(dir+"/large")).Or(t); result[0] != "edited" || large.Size() != 1500000 {
		t.Errorf("once the rest has come, the result is %q and the large file has %d bytes", result, large.Size())
	}

	// A job that can never fit is removed like any other, and its host forgets it.
	huge := alices("head -c 3000000 /dev/zero", "")
	d.explains(huge, api.Quota, "a file of 2.9 MiB")
	d.explains(huge, api.Quota, "only if an admin raises")
	d.MustRun("rm", huge.String())
	d.succeeds(alices("true", ""))
	pool.Eventually(t, "the outbox to be empty", func() bool { return len(pool.Must(os.ReadDir(far.Data+"/outbox")).Or(t)) == 0 })
	pool.Must(alice.DeleteFiles(d.Context(), sdk.FileChoice{All: true})).Or(t)
	owners := pool.Must(d.Admin.Files(d.Context(), "")).Or(t).Owners
	if len(owners) != 1 || slices.ContainsFunc(owners, func(u api.FileUsage) bool { return u.Owner == "alice" || u.Bytes < 1500000 }) {
		t.Errorf("after alice deleted hers: %+v", owners)
	}
	d.Verify()
}

func TestOwedRestOfAJobsOutputsLeavesTheDeliveredPartAlone(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.reconfigure("FILE_QUOTA_MB = 1")
	pool.Eventually(t, "the quota", func() bool { return pool.Must(d.Admin.PoolConfig(d.Context())).Or(t).FileQuota == 1 })
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 1)
	dir := d.dir(nil)
	id := d.raw(dir, "echo 42 > result; head -c 1500000 /dev/urandom > large", func(*api.JobSpec) {})
	d.explains(id, api.Quota, "past their quota")
	pool.WriteFile(t, dir, "result", "edited\n")
	desk.Stop(t)
	d.reconfigure("FILE_QUOTA_MB = 9")
	d.explains(id, api.NotIdle, "wait in the pool for the agent on desk")
	desk.Restart()
	d.ranOnce(id)
	if result, large := pool.Lines(dir+"/result"), pool.Must(os.Stat(dir+"/large")).Or(t); result[0] != "edited" || large.Size() != 1500000 {
		t.Errorf("the result is %q and the large file has %d bytes", result, large.Size())
	}
}

func TestReleasedJobRunsItsFilesAsTheyAreNow(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("far", "away", 1)
	// corrected returns a held job whose script has changed since its submission.
	corrected := func() (id events.JobID, script string) {
		dir := d.dir(files{"run": "#!/bin/sh\necho old"})
		id, _ = d.submit(dir, "executable = DIR/run\nhold = true\nqueue")
		return id, pool.WriteFile(t, dir, "run", "#!/bin/sh\necho new")
	}
	expect := func(how string, id events.JobID, warning, ran string) {
		t.Helper()
		if d.succeeds(id); d.Stdout(id) != ran || strings.Contains(warning, "no agent can read") != (ran == "old\n") {
			t.Errorf("%s: it printed %q, and the release said %q", how, d.Stdout(id), warning)
		}
	}
	overAPI := func(id events.JobID) string {
		return pool.Must(d.Admin.Release(d.Context(), id.Target(), "")).Or(t).Warning
	}

	id, _ := corrected()
	expect("the command, without an agent", id, d.home("release", id.Cluster.Target().String()), "new\n")
	id, _ = corrected()
	expect("the API, without an agent", id, overAPI(id), "old\n")
	id, script := corrected()
	pool.Must(0, os.Remove(script)).Or(t)
	if said := d.home("release", id.String()); !strings.Contains(said, script+" is not there") {
		t.Errorf("for a file that is gone, the release said %q", said)
	}
	d.isHeld(id, events.HoldInputTransfer, script)
	d.host("desk", "home", 0)
	id, _ = corrected()
	expect("the API, with an agent", id, overAPI(id), "new\n")
}

func TestWorkflowsChildWaitsForItsParentsOutputs(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 1)
	gate, started := pool.NewGate(t), pool.Dir(t)+"/started"
	dir := d.dir(files{"result": "old\n"})
	pool.WriteFile(t, dir, "a.sub", "initialdir = "+dir+"\nshell = echo > "+started+"; "+gate.Wait()+"; echo new > result\nqueue")
	pool.WriteFile(t, dir, "b.sub", "initialdir = "+dir+"\nshell = cp result final\ntransfer_input_files = result\nqueue")
	d.home("submit", pool.WriteFile(t, dir, "w.dag", "JOB A a.sub DIR "+dir+"\nJOB B b.sub DIR "+dir+"\nPARENT A CHILD B\n"))
	pool.Eventually(t, "the parent to start", func() bool { return len(pool.Lines(started)) > 0 })
	desk.Stop(t)
	gate.Open()
	d.explains(events.JobID{Cluster: 2}, api.NotIdle, "its outputs wait in the pool")
	desk.Restart()
	d.succeeds(events.JobID{Cluster: 1})
	if got := pool.Lines(dir + "/final"); !slices.Equal(got, []string{"new"}) {
		t.Errorf("the child read %q", got)
	}
}
