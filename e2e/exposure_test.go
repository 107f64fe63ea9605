package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

func TestAPersonalPoolAdmitsOnlyItsOwner(t *testing.T) {
	t.Parallel()
	need.Root(t)
	const owner, other = 1, 2 // daemon and bin
	for name, c := range map[string]struct {
		args   []string
		shared bool
	}{
		"up":                      {args: []string{"up", "--data", ".local/state/roost"}},
		"a server in a home":      {args: []string{"server"}},
		"a server that is placed": {args: []string{"server", "--data", ".local/state/roost"}, shared: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := pool.Dir(t)
			server := exec.Command(pool.Binary(), append(c.args, "--listen", "127.0.0.1:0")...)
			server.Dir, server.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
			server.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner, Gid: owner}}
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
			pool.Eventually(t, "the owner to get in", func() bool { return strings.Contains(whoami(owner), "as admin") })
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
