package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

func TestAReleasesAgentAndCommandsWorkWithThisServer(t *testing.T) {
	pool.EachRelease(t, func(t *testing.T, release pool.Release) {
		p := pool.ServeBinary(t, release.Binary)
		agent, gate := p.Agent("node", "--cpus", "4"), pool.NewGate(t)
		across := p.Submit(pool.Shell(gate.Wait() + "; echo across"))
		p.AwaitState(across, events.Running)
		p.Server.Stop(t)
		p.Binary = pool.Binary()
		p.Restart()
		p.Binary = release.Binary

		// From here the server alone is new.
		l := newLab(t, p)
		l.write("copy.sub", strings.Replace(copyJob, "queue", "log = copy.log\noutput = copy.out\nqueue", 1))
		l.write("in.txt", "sent\n")
		l.write("step.sub", "executable = /bin/echo\narguments = $(JOB)\noutput = $(JOB).out\nqueue\n")
		l.write("two.dag", "JOB A step.sub\nJOB B step.sub\nPARENT A CHILD B\n")
		roost := release.Binary + " "
		l.expect(roost+"limits set solver 1 >/dev/null; condor_submit -terse copy.sub -a hold=true", "2.0 - 2.0\n")
		l.match(roost+"why 2.0", "held")
		l.expect(roost+"edit 2 priority=3 >/dev/null; condor_q 2 -af JobPrio Project", "3 moon\n")
		l.expect(roost+"release 2 >/dev/null; condor_wait copy.log >/dev/null; cat copy.out out.2", "hunter2\nSENT\n")
		l.expect(roost+"run --nodes 2 -- printenv ROOST_NODES", "2\n")
		l.expect(roost+"wait $("+roost+"submit --terse two.dag) >/dev/null; cat A.out B.out", "A\nB\n")
		for command, want := range map[string]string{
			"queue": `1\.0 .*running`, "status": "node", "status --slots": "slot1@node", "history": `2\.0`, "history 2.0": "completed|succeeded|exit",
			"users": "PRIORITY", "limits": "solver", "events": "job.completed", "token list": "node", "audit usage": "CORE_HOURS",
			"audit verify": "^ok", "backup backup.tar.gz": "backed up",
		} {
			l.match(roost+command, want)
		}
		// The release knows no such event. Only its audit, which may skip none, cannot go on.
		if status, body := p.HTTP(p.Token, "PUT", "/v1/users/bob", `{"max_cpus":1}`); status != 200 {
			t.Fatal(body)
		}
		l.match(roost+"events", "job.completed")
		l.match(roost+"backup later.tar.gz", "backed up")
		if all := p.Events(sdk.EventFilter{}); !slices.ContainsFunc(all, func(e events.Event) bool { return e.Type == events.TypeCeilingSet }) {
			t.Error("this release's SDK does not get the new event")
		}

		p.MustRun("drain", "node")
		gate.Open()
		if job := p.AwaitState(across, events.Completed); job.Attempts != 1 || p.Stdout(across) != "across\n" {
			t.Errorf("the job ran %d times, and printed %q", job.Attempts, p.Stdout(across))
		}
		agent.Stop(t)
		agent.Binary = pool.Binary()
		agent.Restart()
		p.MustRun("drain", "node", "--undo")
		l.expect(roost+"run -- printenv ROOST_HOST", "node\n")
		p.Binary = pool.Binary()
		p.Verify()
	})
}

func TestThreeServersUpgradeInTurnUnderARunningJob(t *testing.T) {
	pool.EachRelease(t, func(t *testing.T, release pool.Release) {
		addresses, dir := need.Addresses(t, 6), pool.Dir(t)
		apis, peers, secret := addresses[:3], addresses[3:], pool.WriteFile(t, dir, "secret", rand.Text())
		var servers [3]*pool.Process
		start := func(n int, binary string) {
			name := fmt.Sprint("roost", n)
			servers[n] = pool.SpawnBinary(t, binary, nil, "server", "--data", filepath.Join(dir, name), "--name", name, "--listen", apis[n],
				"--cluster-listen", peers[n], "--peers", strings.Join(peers, ","), "--cluster-secret-file", secret)
		}
		awaitAll := func() {
			for n, address := range apis {
				pool.Eventually(t, fmt.Sprint("roost", n, " to be ready"), func() bool {
					if servers[n].Exited() {
						t.Fatalf("roost%d ended", n)
					}
					response, err := http.Get("http://" + address + "/readyz")
					return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
				})
			}
		}
		for n := range servers {
			start(n, release.Binary)
		}
		awaitAll()
		url := "ROOST_URL=http://" + strings.Join(apis, ",http://")
		admin := []string{url, "ROOST_TOKEN=" + pool.Lines(filepath.Join(dir, "roost0", "admin.token"))[0]}
		roost := func(args ...string) string {
			t.Helper()
			command := pool.SpawnBinary(t, release.Binary, admin, args...)
			if command.Wait(t) != 0 {
				t.Fatal(command.Output())
			}
			return command.Output()
		}
		pool.SpawnBinary(t, release.Binary, admin, "agent", "--name", "node", "--cpus", "3", "--data", filepath.Join(dir, "agent"))
		gate, runs := pool.NewGate(t), filepath.Join(dir, "runs")
		roost("submit", pool.WriteFile(t, dir, "long.sub", "executable = "+pool.WriteFile(t, dir, "long", "#!/bin/sh\necho run >>"+runs+"\n"+gate.Wait())+"\nqueue\n"))
		pool.Eventually(t, "the job to run", func() bool { return len(pool.Lines(runs)) > 0 })

		for n := range servers {
			if code := servers[n].Stop(t); code != 0 {
				t.Fatalf("roost%d exited with %d", n, code)
			}
			start(n, pool.Binary())
			awaitAll()
			roost("run", "--", "true")
			roost("run", "--nodes", "2", "--", "true")
			awaitAll()
		}
		gate.Open()
		roost("wait", "1")
		if got := pool.Lines(runs); len(got) != 1 {
			t.Errorf("the job ran %d times", len(got))
		}
		if audit := pool.Spawn(t, admin, "audit", "verify"); audit.Wait(t) != 0 {
			t.Error(audit.Output())
		}
	})
}
