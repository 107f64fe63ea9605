package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

// behindNginx returns a pool whose two agents and commands go through nginx,
// with the manual's config less the lines that have any of some words.
func behindNginx(t *testing.T, without ...string) *pool.Pool {
	t.Helper()
	nginx, p, dir, address := need.Program(t, "nginx"), pool.Serve(t), pool.Dir(t), need.Address(t, 1)
	_, config, _ := strings.Cut(string(pool.Must(os.ReadFile("../docs/operations.md")).Or(t)), "```nginx\n")
	config, _, _ = strings.Cut(config, "```")
	lines := slices.DeleteFunc(strings.Split(config, "\n"), func(line string) bool {
		return slices.ContainsFunc(append(without, "ssl_certificate"), func(word string) bool { return strings.Contains(line, word) })
	})
	config = strings.NewReplacer("443 ssl", address, "http://127.0.0.1:9620", p.URL).Replace(strings.Join(lines, "\n"))
	pool.WriteFile(t, dir, "nginx.conf", "daemon off; pid pid; events {} http { access_log off; "+
		"client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;\n"+config+"}")
	proxy := pool.SpawnBinary(t, nginx, nil, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	p.URL = "http://" + address
	pool.Eventually(t, "nginx to listen", func() bool {
		if proxy.Exited() {
			t.Fatal("nginx ended")
		}
		return p.Run("token", "whoami").Code == 0
	})
	p.Agent("ash", "--cpus=1", "--memory=1024")
	p.Agent("birch", "--cpus=1", "--memory=1024")
	return p
}

func TestBehindNginxWithTheManualsConfig(t *testing.T) {
	t.Parallel()
	p, gate := behindNginx(t), pool.NewGate(t)
	id := p.Submit(pool.Shell("seq 1000000; " + gate.Wait() + "; echo done"))
	follower := pool.Spawn(t, p.Env(), "logs", "-f", id.String())
	pool.Eventually(t, "the output of a running job", func() bool { return strings.HasSuffix(follower.Output(), "\n1000000\n") })
	if got := p.MustRun("logs", id.String()); strings.Count(got, "\n") != 1_000_000 {
		t.Errorf("roost logs printed %d bytes", len(got))
	}
	gate.Open()
	if follower.Wait(t) != 0 || !strings.HasSuffix(follower.Output(), "\n1000000\ndone\n") {
		t.Error("roost logs -f did not follow the job to its end")
	}

	dir := pool.Dir(t)
	pool.WriteFile(t, dir, "open", "")
	withEachMPI(t, func(t *testing.T, m mpi) {
		p := p.For(t)
		checkSum(t, p, p.Submit(gangOf(2, 1, api.JobSpec{Executable: m.mpirun, Arguments: []string{m.program, dir}})), 1, agentUID(t, p))
	})
}

func TestAProxyThatDropsUpgradesIsNamed(t *testing.T) {
	t.Parallel()
	p, gate := behindNginx(t, "proxy_set_header", "buffering", "proxy_http_version"), pool.NewGate(t)
	id := p.Submit(pool.Shell("echo hello; " + gate.Wait()))
	p.AwaitState(id, events.Running)
	for _, args := range [][]string{{"logs", id.String()}, {"logs", "-f", id.String()}} {
		if out := p.Run(args...); out.Code == 0 || !strings.Contains(out.Stderr, "a proxy between the agent") {
			t.Errorf("roost %s: %+v", args, out)
		}
	}
	gate.Open()
	gang := p.Submit(gangOf(2, 1, pool.Shell(onNodeZero+"$ROOST_RSH gang-node1 true 2>&1; true")))
	if got := printedBy(t, p, gang); len(got) != 1 || !strings.Contains(got[0], "a proxy between the agent") {
		t.Errorf("the launcher printed %q", got)
	}
}
