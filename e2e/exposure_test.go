package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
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

func TestAPersonalPoolAdmitsOnlyItsOwner(t *testing.T) {
	t.Parallel()
	need.Root(t)
	const daemon, other, person = 1, 2, 54321
	for name, c := range map[string]struct {
		owner  uint32
		args   []string
		shared bool
	}{
		"up":                 {daemon, []string{"up", "--data", ".local/state/roost"}, false},
		"a server in a home": {daemon, []string{"server"}, false},
		"a service":          {daemon, []string{"server", "--data", ".local/state/roost"}, true},
		"a person's server":  {person, []string{"server", "--data", ".local/state/roost"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := pool.Dir(t)
			server := exec.Command(pool.Binary(), append(c.args, "--listen", "127.0.0.1:0")...)
			server.Dir, server.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
			server.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: c.owner, Gid: c.owner}}
			if err := server.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() {
				_ = server.Process.Signal(syscall.SIGTERM)
				_ = server.Wait()
			})
			data := filepath.Join(home, ".local/state/roost")
			whoami := func(uid uint32) string {
				return runAs(t, uid, data, "token", "whoami", "--server", "unix://"+filepath.Join(data, "roost.sock"))
			}
			greeting := map[uint32]string{daemon: "as admin", person: "knows no account"}[c.owner]
			pool.Eventually(t, "the owner to get in", func() bool { return strings.Contains(whoami(c.owner), greeting) })
			want := map[bool]string{true: "as user", false: "permission denied"}[c.shared]
			if got := whoami(other); !strings.Contains(got, want) {
				t.Errorf("another account gets %q, want %q", got, want)
			}
		})
	}
}

func TestTokensStayOffTheNetworkWithoutTLS(t *testing.T) {
	t.Parallel()
	dir := pool.Dir(t)
	// No machine has 192.0.2.1, so nothing could listen there.
	for _, args := range [][]string{
		{"server", "--data", dir, "--listen", "192.0.2.1:9620"},
		{"server", "--data", dir, "--listen", "127.0.0.1:0", "--cluster-listen", "192.0.2.1:9621"},
	} {
		if p := pool.Spawn(t, nil, args...); p.Wait(t) == 0 || !strings.Contains(p.Output(), "--allow-cleartext") {
			t.Errorf("roost %s: %s", args, p.Output())
		}
	}
}

func TestAWorkflowStopsWhenItsOwnerLosesAccess(t *testing.T) {
	t.Parallel()
	p, gate := pool.Up(t, "--cpus=2"), pool.NewGate(t)
	issue := func() api.Token {
		return pool.Must(p.Admin.CreateToken(p.Context(), api.TokenRequest{Name: "daemon", Role: events.RoleUser})).Or(t)
	}
	revoke := func(token api.Token) { p.MustRun("token", "revoke", string(token.ID)) }
	pool.WriteFile(t, p.Dir, "wait.sh", "#!/bin/sh\n"+gate.Wait()+"\n")
	pool.WriteFile(t, p.Dir, "node.sub", "executable = wait.sh\nqueue\n")
	pool.WriteFile(t, p.Dir, "two.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\n")
	first, second := issue(), issue()
	p.MustRun("submit", "--token", first.Token, "two.dag")
	workflow, a, b := events.JobID{Cluster: 1}, events.JobID{Cluster: 2}, events.JobID{Cluster: 3}
	p.Await(sdk.EventFilter{Job: a.Target(), Types: []events.Type{events.TypeClaimActivated}}, nil)

	revoke(first)
	revoke(second)
	if job := p.AwaitState(workflow, events.Held); job.HoldCode != events.HoldNoAccess {
		t.Errorf("the workflow is held because %q", job.HoldReason)
	}
	gate.Open()
	p.AwaitState(a, events.Completed)
	p.Await(sdk.EventFilter{Job: workflow.Target(), Types: []events.Type{events.TypeClaimDeactivated}}, nil)
	if _, err := p.Admin.Job(p.Context(), b); !errors.Is(err, sdk.ErrNotFound) {
		t.Errorf("the next node was submitted: %v", err)
	}

	p.MustRun("release", "--token", issue().Token, workflow.String())
	if job := p.AwaitState(workflow, events.Completed); *job.ExitCode != 0 || p.Job(b).State != events.Completed {
		t.Errorf("after its release the workflow exited with %d", *job.ExitCode)
	}
	p.Verify()
}

func TestAUserOnTheSocketKeepsTheirOwnTokens(t *testing.T) {
	t.Parallel()
	need.Root(t)
	const daemon, bin = 1, 2
	p := pool.Serve(t)
	var token api.Token
	if text := runAs(t, daemon, p.Data, "token", "create", "--json"); json.Unmarshal([]byte(text), &token) != nil {
		t.Fatalf("token create printed %s", text)
	}
	id := string(token.ID)
	for _, step := range []struct {
		uid        uint32
		args, want string
	}{
		{daemon, "token whoami --token " + token.Token, "daemon, as user"},
		{daemon, "token create bin", "only an admin"},
		{daemon, "token create --role admin", "only an admin"},
		{daemon, "token create --token " + token.Token, "through its socket"},
		{daemon, "token list", id},
		{bin, "token list", "No tokens"},
		{bin, "token revoke " + id, "there is no token"},
		{daemon, "token revoke " + id, "is revoked"},
		{daemon, "token whoami --token " + token.Token, "was revoked"},
	} {
		if got := runAs(t, step.uid, p.Data, strings.Fields(step.args)...); !strings.Contains(got, step.want) {
			t.Errorf("uid %d: roost %s printed %q, want %q", step.uid, step.args, got, step.want)
		}
	}
	url, secret, _ := strings.Cut(strings.TrimSpace(runAs(t, daemon, p.Data, "dashboard")), "/#token=")
	if me, err := p.Client(secret).WhoAmI(p.Context()); url != p.URL || me != (api.Identity{Name: "daemon", Role: events.RoleUser}) {
		t.Errorf("the link leads to %s as %+v, %v", url, me, err)
	}
}

func TestAnAuditorFetchesOutputs(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus=1")
	spec := pool.Shell("echo result > made")
	spec.InitialDir, spec.FilesystemDomain, spec.ShouldTransferFiles = "/far", "far", events.TransferAlways
	id := p.Submit(spec)
	pool.Eventually(t, "the outputs to reach the pool", func() bool {
		p.Run("fetch", id.String(), "--to", "copy", "--token", p.NewToken("audit", events.RoleAuditor))
		return slices.Equal(pool.Lines(filepath.Join(p.Dir, "copy/made")), []string{"result"})
	})
}
