package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

func TestProgramsWrittenFromAReleasesManualCompile(t *testing.T) {
	pool.EachRelease(t, func(t *testing.T, release pool.Release) {
		manual := filepath.Join(need.Checkout(), "e2e", "testdata", "releases", release.Name, "manual.go")
		// That the release takes them too shows that they are true to its manual.
		for _, module := range []string{release.Source, need.Checkout()} {
			for _, program := range []string{manual, filepath.Join(release.Source, "docs", "examples", "sdk", "main.go")} {
				build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", os.DevNull, program)
				build.Dir = module
				if output, err := build.CombinedOutput(); err != nil {
					t.Errorf("%s in %s: %v\n%s", program, module, err, output)
				}
			}
		}
	})
}

// stored is what a release's users left in a pool.
type stored struct {
	*pool.Pool
	head           verdict
	alice, revoked string
	// answers has the body that each route gave.
	answers map[string]string
}

const copyJob = `executable = /bin/sh
arguments = "-c 'echo $KEY; tr a-z A-Z <in.txt >out.$(Cluster)'"
environment = "KEY=hunter2"
should_transfer_files = yes
transfer_input_files = in.txt
concurrency_limits = solver
+Project = "moon"
queue
`

// store leaves jobs 1.0 (done, with an output in the pool), 2.0 (a failed gang),
// 3.0 (too wide, with its input in the pool), 4.0 (removed) and 5.0 (held, after 3.0).
func store(t *testing.T, release pool.Release) stored {
	t.Helper()
	s := stored{Pool: pool.ServeBinary(t, release.Binary, pool.Config(t, "solver_LIMIT = 2")), answers: map[string]string{}}
	agent := s.Agent("old", "--cpus", "2")
	s.alice, s.revoked = s.NewToken("alice", events.RoleUser), s.NewToken("mallory", events.RoleUser)
	for token, err := range s.Admin.Tokens(s.Context()) {
		if pool.Must(token, err).Or(t).Name == "mallory" {
			s.MustRun("token", "revoke", string(token.ID))
		}
	}
	s.MustRun("users", "set", "alice", "7")
	pool.WriteFile(t, s.Dir, "copy.sub", copyJob)
	input := pool.WriteFile(t, s.Dir, "in.txt", "kept\n")
	// No agent shares this machine's files, so they go to the pool and stay there.
	laptop, submit := lab{Pool: s.Pool, t: t, token: s.alice}, "ROOST_FILESYSTEM_DOMAIN=laptop "+release.Binary+" submit copy.sub"
	laptop.must(submit)
	s.MustRun("wait", "1")
	if out := s.Run("run", "--nodes", "2", "--", "sh", "-c", "echo gang; exit 3"); out.Code != 3 {
		t.Fatalf("got %+v", out)
	}
	laptop.must(submit + " -a request_cpus=3")
	s.MustRun("edit", "3", "priority=5", "request_memory=64")
	laptop.must(submit + " -a hold=true")
	s.MustRun("rm", "4", "--reason", "a mistake")
	if status, body := s.HTTP(s.Token, "POST", "/v1/jobs", `{"executable":"/bin/true","after":["3"],"hold":true}`); status != http.StatusCreated {
		t.Fatal(body)
	}
	if err := os.Remove(input); err != nil {
		t.Fatal(err)
	}
	agent.Stop(t)

	s.head = verify(t, s.Pool)
	at := fmt.Sprint("?at=", s.head.Events)
	for _, route := range []string{"/v1/jobs" + at, "/v1/jobs/1.0", "/v1/jobs/1.0/outputs", "/v1/clusters/2", "/v1/limits" + at, "/v1/users" + at, "/v1/config" + at} {
		status, body := s.HTTP(s.Token, "GET", route, "")
		if s.answers[route] = body; status != http.StatusOK {
			t.Fatalf("%s: %s", route, body)
		}
	}
	pool.WriteFile(t, s.Dir, "export.ndjson", s.MustRun("audit", "export"))
	s.MustRun("backup", "backup.tar.gz")
	s.Server.Stop(t)
	return s
}

// lost returns the places in decoded JSON where now lacks or differs from what was. It may have more fields.
func lost(place string, was, now any) (places []string) {
	switch was := was.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range was {
			places = append(places, lost(place+"."+name, value, fields[name])...)
		}
		return places
	case []any:
		if items, _ := now.([]any); len(items) == len(was) {
			for i := range was {
				places = append(places, lost(fmt.Sprintf("%s[%d]", place, i), was[i], items[i])...)
			}
			return places
		}
	}
	if !reflect.DeepEqual(was, now) {
		places = append(places, fmt.Sprintf("%s was %v, and is %v", place, was, now))
	}
	return places
}

// check starts today's server on the data directory, and finds all that was stored.
func (s stored) check(t *testing.T) {
	t.Helper()
	s.Restart()
	if got := verify(t, s.Pool, "--head", s.head.Head); !got.OK {
		t.Fatalf("the head %s: %+v", s.head.Head, got)
	}
	export, _, _ := strings.Cut(string(pool.Must(os.ReadFile(filepath.Join(s.Dir, "export.ndjson"))).Or(t)), `,"end":true`)
	if !strings.HasPrefix(s.MustRun("audit", "export"), export) {
		t.Error("the export does not begin as the release's did")
	}
	for route, before := range s.answers {
		_, after := s.HTTP(s.Token, "GET", route, "")
		var was, now any
		if json.Unmarshal([]byte(before), &was) != nil || json.Unmarshal([]byte(after), &now) != nil {
			t.Fatalf("%s gave %s, and gives %s", route, before, after)
		}
		for _, place := range lost(route, was, now) {
			t.Error(place)
		}
	}
	if status, _ := s.HTTP(s.revoked, "GET", "/v1/whoami", ""); status != http.StatusUnauthorized {
		t.Errorf("a revoked token gets %d", status)
	}
	if got := s.MustRun("history", "4.0"); !strings.Contains(got, "a mistake") {
		t.Errorf("the removed job's story:\n%s", got)
	}

	s.Agent("new", "--cpus", "3")
	s.MustRun("release", "5")
	s.MustRun("wait", "3", "--fail-on-hold")
	// What comes after it waits for its outputs, which no agent can write.
	s.MustRun("fetch", "3", "--token", s.alice)
	s.MustRun("wait", "5", "--fail-on-hold")
	for _, cluster := range []string{"1", "3"} {
		to := pool.Dir(t)
		s.MustRun("fetch", cluster, "--to", to, "--token", s.alice)
		printed, wrote := s.MustRun("logs", cluster+".0", "--token", s.alice), pool.Lines(filepath.Join(to, "out."+cluster))
		if printed != "hunter2\n" || len(wrote) != 1 || wrote[0] != "KEPT" {
			t.Errorf("job %s.0 printed %q and wrote %q", cluster, printed, wrote)
		}
	}
	s.Verify()
	s.Server.Stop(t)
}

func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	pool.EachRelease(t, func(t *testing.T, release pool.Release) {
		s := store(t, release)
		s.Binary = pool.Binary()
		if got := verify(t, s.Pool, "--file", "export.ndjson"); got != s.head {
			t.Errorf("the export: got %+v, want %+v", got, s.head)
		}
		t.Log("the data directory")
		s.check(t)

		t.Log("the backup")
		if err := os.RemoveAll(s.Data); err != nil {
			t.Fatal(err)
		}
		if out := s.Run("restore", "backup.tar.gz", "--data", s.Data); out.Code != 0 || !strings.Contains(out.Stdout, s.head.Head) {
			t.Fatalf("got %+v, want the head %s", out, s.head.Head)
		}
		s.check(t)
	})
}

func TestAResultThatAReleasesAgentKeptIsDelivered(t *testing.T) {
	pool.EachRelease(t, func(t *testing.T, release pool.Release) {
		p := pool.ServeBinary(t, release.Binary)
		agent, gate := p.Agent("node"), pool.NewGate(t)
		runs := filepath.Join(p.Dir, "runs")
		job := p.Submit(pool.Shell("echo run >>" + runs + "; " + gate.Wait() + "; exit 7"))
		pool.Eventually(t, "the job to run", func() bool { return len(pool.Lines(runs)) == 1 })
		p.Server.Stop(t)
		gate.Open()
		pool.Eventually(t, "the agent to keep the result", func() bool {
			return exec.CommandContext(t.Context(), "grep", "-rqsE", `"(exit_)?code":7`, agent.Data).Run() == nil
		})
		agent.Kill(t)

		p.Binary, agent.Binary = pool.Binary(), pool.Binary()
		p.Restart()
		agent.Restart()
		if got := p.AwaitState(job, events.Completed); got.ExitCode == nil || *got.ExitCode != 7 || len(pool.Lines(runs)) != 1 {
			t.Errorf("after %d runs: %+v", len(pool.Lines(runs)), got)
		}
		p.Verify()
	})
}
