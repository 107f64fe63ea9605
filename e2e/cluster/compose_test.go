package cluster

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

func TestComposeFileComesUp(t *testing.T) {
	t.Parallel()
	// The name of a server that has yet to start is asked of nobody else.
	override := "services:\n"
	for _, name := range []string{"roost1", "roost2", "roost3", "tokens", "node1", "node2", "node3"} {
		override += "  " + name + ": { dns: 127.0.0.1 }\n"
	}
	env := []string{
		"COMPOSE_PROJECT_NAME=roost-test-" + strings.ToLower(rand.Text()), "COMPOSE_HTTP_TIMEOUT=180",
		"COMPOSE_FILE=" + deployment("compose.yaml") + ":" + pool.WriteFile(t, t.TempDir(), "override.yaml", override),
		"ROOST_IMAGE=" + string(images.Server(t)), "ROOST_AGENT_IMAGE=" + string(images.Agent(t)),
		"ROOST1_PORT=", "ROOST2_PORT=", "ROOST3_PORT=",
	}
	compose := func(args ...string) string { return output(t, env, "docker-compose", args...) }
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(compose("logs"))
		}
		compose("down", "--volumes", "--timeout", "0")
	})
	compose("up", "--detach", "--no-build")

	roost := func(args ...string) string {
		return compose(slices.Concat([]string{"exec", "-T", "roost3", "roost"}, args)...)
	}
	pool.Eventually(t, "the agents to join", func() bool {
		hosts := roost("status")
		return strings.Contains(hosts, "node1") && strings.Contains(hosts, "node2") && strings.Contains(hosts, "node3")
	})
	if got := roost("run", "--", "sh", "-c", "cat /tokens/* 2>/dev/null; hostname"); !strings.HasPrefix(got, "node") {
		t.Errorf("the job printed %q", got)
	}
}
