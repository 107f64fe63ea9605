package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

// logCodes returns the codes in a job event log, such as "000 001 005", by job.
// It leaves out 006, which an attempt has only if its memory was measured.
func logCodes(path string) map[string]string {
	codes := map[string]string{}
	for _, line := range pool.Lines(path) {
		var code, cluster, proc int
		if n, _ := fmt.Sscanf(line, "%d (%d.%d.000)", &code, &cluster, &proc); n == 3 && code != 6 {
			job := fmt.Sprintf("%d.%d", cluster, proc)
			codes[job] = strings.TrimSpace(fmt.Sprintf("%s %03d", codes[job], code))
		}
	}
	return codes
}

func awaitLogCodes(t *testing.T, path string, job events.JobID, want string) {
	t.Helper()
	pool.Eventually(t, want+" in the log of "+job.String(), func() bool {
		got := logCodes(path)[job.String()]
		if !strings.HasPrefix(want, got) {
			t.Fatalf("the log of %s has %s, want %s", job, got, want)
		}
		return got == want
	})
}

func loggedTo(path string, spec api.JobSpec) api.JobSpec {
	spec.Log = path
	return spec
}

// logShapes returns a log's entries without what differs from one run to the next, such as what a job used.
func logShapes(t *testing.T, path string) []string {
	t.Helper()
	text := string(pool.Must(os.ReadFile(path)).Or(t))
	text = regexp.MustCompile(`(?m)^006 .*\n(\t.*\n)*\.\.\.\n|^\tPartitionable.*\n(\t   .*\n)*`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`\(\d{3}\.\d{3}\.000\) \d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|<\S+:\d+>|slot1_\d+@\S+|user \w+`).ReplaceAllString(text, "_")
	return strings.SplitAfter(text, "...\n")
}

func TestJobLogHasHTCondorsEntries(t *testing.T) {
	t.Parallel()
	reference := logShapes(t, need.Shared(t, "conformance/commands/job.log"))
	l := newLab(t, pool.Up(t, "--cpus", "4"))
	log := filepath.Join(l.Dir, "job.log")
	gate := pool.NewGate(t)
	first := l.Submit(loggedTo(log, pool.Shell(gate.Wait()+"; exit 3")))
	l.AwaitState(first, events.Running)
	l.must("condor_hold 1.0")
	awaitLogCodes(t, log, first, "000 001 004 012")
	gate.Open()
	l.must("condor_release 1.0")
	awaitLogCodes(t, log, first, "000 001 004 012 013 001 005")

	awaitLogCodes(t, log, l.Submit(loggedTo(log, pool.Shell("kill -9 $$"))), "000 001 005")
	never := l.Submit(api.JobSpec{Executable: "/bin/true", Log: log, Requirements: "false"})
	l.must("condor_rm 3")
	awaitLogCodes(t, log, never, "000 009")
	awaitLogCodes(t, log, l.Submit(api.JobSpec{Executable: "/bin/true", Log: log, Universe: events.Parallel}), "000 014 015 005")
	l.expect("condor_wait -wait 0 job.log", "All jobs done.\n")
	for _, shape := range logShapes(t, log) {
		if !slices.Contains(reference, shape) {
			t.Errorf("the reference log has no entry like:\n%s", shape)
		}
	}
	l.Verify()
}

func TestJobLogHasEachEntryOnceAcrossCrashes(t *testing.T) {
	t.Parallel()
	const jobs, rounds = 1500, 4
	p := pool.Serve(t)
	writer := p.Agent("a", "--cpus", "0")
	log := filepath.Join(p.Dir, "all.log")
	first := p.Submit(api.JobSpec{Executable: "/bin/true", Log: log, Count: jobs})
	for round := range rounds {
		pool.Must(p.Admin.Hold(p.Context(), first.Cluster.Target(), "")).Or(t)
		pool.Must(p.Admin.Release(p.Context(), first.Cluster.Target(), "")).Or(t)
		switch round {
		case 0:
			writer.Kill(t)
			writer.Restart()
		case 1:
			p.Server.Kill(t)
			p.Restart()
		case 2:
			p.Agent("b", "--cpus", "0")
			writer.Stop(t)
		}
	}
	pool.Must(p.Admin.Remove(p.Context(), first.Cluster.Target(), "")).Or(t)
	want := "000" + strings.Repeat(" 012 013", rounds) + " 009"
	awaitLogCodes(t, log, events.JobID{Cluster: first.Cluster, Proc: jobs - 1}, want)
	p.MustRun("fetch", "1")
	codes := logCodes(log)
	for proc := range jobs {
		if got := codes[fmt.Sprint("1.", proc)]; got != want {
			t.Fatalf("job 1.%d has %s, want %s", proc, got, want)
		}
	}
	p.Verify()
}

func TestJobLogIsFlushedBeforeExit(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	log := filepath.Join(p.Dir, "job.log")
	p.AwaitState(p.Submit(loggedTo(log, pool.Shell("sleep 600"))), events.Running)
	p.Server.Signal(syscall.SIGTERM)
	p.Server.Wait(t)
	if got := logCodes(log)["1.0"]; got != "000 001 004" {
		t.Errorf("after SIGTERM the log has %s", got)
	}

	file := pool.WriteFile(t, p.Dir, "job.sub", "executable = /bin/true\nlog = "+p.Dir+"/$(Process).log\ninitialdir = "+p.Dir+"\nqueue 3\n")
	up := pool.Spawn(t, nil, "up", "--data", filepath.Join(p.Dir, "data"), "--listen", "127.0.0.1:0", "--exit-when-done", file)
	up.Wait(t)
	for proc := range 3 {
		if got := logCodes(filepath.Join(p.Dir, fmt.Sprint(proc, ".log"))); len(got) != 1 || got[fmt.Sprint("1.", proc)] != "000 001 005" {
			t.Errorf("log %d has %v", proc, got)
		}
	}
}

func TestJobLogThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	spec := api.JobSpec{Executable: "/bin/true", Log: filepath.Join(p.Dir, "missing", "job.log"), Requirements: "false"}
	submitted := pool.Must(p.Admin.Submit(p.Context(), spec)).Or(t)
	job := p.AwaitState(submitted.First, events.Held)
	if submitted.Warning == "" || job.HoldCode != events.HoldJobLog || !strings.Contains(job.HoldReason, spec.Log) {
		t.Errorf("the warning is %q, and the hold %d %q", submitted.Warning, job.HoldCode, job.HoldReason)
	}
}

func TestJobLogStaysOwedUntilItCanBeWritten(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	writer := p.Agent("a", "--cpus", "0")
	mkdir := func(name string) {
		// Under root, the job's account is another.
		dir := filepath.Join(p.Dir, name)
		if err := errors.Join(os.Mkdir(dir, 0o777), os.Chmod(dir, 0o777)); err != nil {
			t.Fatal(err)
		}
	}
	logOf := func(dir string) string { return filepath.Join(p.Dir, dir, "log") }
	mkdir("1")
	first := p.Submit(api.JobSpec{Executable: "/bin/true", Log: logOf("$(Process)"), Count: 3})
	job := func(proc int) events.JobID { return events.JobID{Cluster: first.Cluster, Proc: proc} }
	p.AwaitState(job(0), events.Held)
	p.AwaitState(job(2), events.Held)
	if why := pool.Must(p.Admin.Why(p.Context(), first)).Or(t); !strings.Contains(strings.Join(why.Details, " "), "event log is behind") {
		t.Errorf("why says %+v", why)
	}
	// Neither the cluster's sound file waits, nor another cluster's.
	p.MustRun("hold", job(1).String())
	awaitLogCodes(t, logOf("1"), job(1), "000 012")
	awaitLogCodes(t, logOf("1"), p.Submit(api.JobSpec{Executable: "/bin/true", Log: logOf("1")}), "000")
	mkdir("2")
	awaitLogCodes(t, logOf("2"), job(2), "000 012")

	writer.Kill(t)
	p.Server.Kill(t)
	p.Restart()
	writer.Restart()
	p.MustRun("rm", "1")
	awaitLogCodes(t, logOf("1"), job(1), "000 012 009")
	mkdir("0")
	for proc := range 3 {
		awaitLogCodes(t, logOf(fmt.Sprint(proc)), job(proc), "000 012 009")
	}
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeJobLogWritten}}, func(e events.Event) bool {
		return e.Data.(*events.JobLogWritten).Cluster == first.Cluster
	})
	p.Verify()
}

func TestJobLogFailuresAreBoundedAndHoldEveryIdleJob(t *testing.T) {
	t.Parallel()
	const owed, jobs = 256, 4500
	p := pool.Serve(t)
	log := filepath.Join(p.Dir, "missing", "log")
	p.Submit(api.JobSpec{Executable: "/bin/true", Log: log, Count: jobs})
	var last events.JobID
	for range owed {
		last = p.Submit(api.JobSpec{Executable: "/bin/true", Log: log})
	}
	p.Agent("a", "--cpus", "0")
	p.AwaitState(last, events.Held)
	p.AwaitState(events.JobID{Cluster: 1, Proc: jobs - 1}, events.Held)
	for cluster, want := range map[events.ClusterID]bool{owed: true, owed + 1: false} {
		why := pool.Must(p.Admin.Why(p.Context(), events.JobID{Cluster: cluster})).Or(t)
		if strings.Contains(strings.Join(why.Details, " "), "event log is behind") != want {
			t.Errorf("cluster %d is owed its log: %t, but why says %+v", cluster, want, why)
		}
	}
	p.Verify()
}

func TestJobLogIsWrittenWithItsOwnersRights(t *testing.T) {
	t.Parallel()
	need.Root(t)
	p := pool.Up(t)
	guarded := pool.WriteFile(t, p.Dir, "roots", "")
	p.Submit(api.JobSpec{Executable: "/bin/true", Log: guarded, Owner: "nobody"})
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeJobLogFailed}}, nil)
	if lines := pool.Lines(guarded); len(lines) > 0 {
		t.Errorf("root's file has %q", lines)
	}
}

func TestJobLogOutsideEveryDomainIsFetched(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("a")
	log := filepath.Join(p.Dir, "job.log")
	submitted := pool.Must(p.Admin.Submit(p.Context(), api.JobSpec{Executable: "/bin/true", Log: log, Hold: true, FilesystemDomain: "laptop"})).Or(t)
	p.MustRun("rm", "1")
	status, body := p.HTTP(p.NewToken("a", events.RoleAgent), "POST", "/v1/hosts/a/joblogs", "{}")
	if status != 200 || body != "{}\n" || len(logCodes(log)) > 0 || !strings.Contains(submitted.Warning, "roost fetch 1") {
		t.Errorf("an agent of another domain got %d %s, and the user %q", status, body, submitted.Warning)
	}
	for range 2 {
		if p.MustRun("fetch", "1"); logCodes(log)["1.0"] != "000 009" {
			t.Errorf("the log has %v", logCodes(log))
		}
	}
}

func TestJobLogTellsOfSuspension(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, pool.Config(t, "POLLING_INTERVAL = 0.05", "WANT_SUSPEND = True", "SUSPEND = time() < JobStart + 3", "CONTINUE = time() >= JobStart + 3"))
	log := filepath.Join(p.Dir, "job.log")
	awaitLogCodes(t, log, p.Submit(loggedTo(log, pool.Shell("sleep 600"))), "000 001 010 011")
}
