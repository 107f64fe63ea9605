package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

func TestARestoredPoolGoesOnFromItsBackup(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	agent := p.Agent("node01")
	spec := pool.Shell("echo $KEY")
	spec.Environment = map[string]string{"KEY": "hunter2"}
	finished := p.Submit(spec)
	p.AwaitCluster(finished.Cluster)
	spec.Hold = true
	held := p.Submit(spec)
	noted := verify(t, p)
	p.MustRun("backup", "backup.tar.gz")
	file := filepath.Join(p.Dir, "backup.tar.gz")
	if out := p.Run("backup", file, "--token", p.NewToken("ann", events.RoleAuditor)); out.Code == 0 {
		t.Error("an auditor took a backup")
	}
	if mode := pool.Must(os.Stat(file)).Or(t).Mode(); mode != 0o600 {
		t.Errorf("the backup has mode %v", mode)
	}

	agent.Stop(t)
	p.Server.Stop(t)
	refused := func(file, why string) {
		t.Helper()
		if out := p.Run("restore", file, "--data", p.Data); out.Code == 0 || !strings.Contains(out.Stderr, why) {
			t.Errorf("got %+v, want %q", out, why)
		}
	}
	refused(file, "holds another log")
	if err := os.RemoveAll(p.Data); err != nil {
		t.Fatal(err)
	}
	whole := pool.Must(os.ReadFile(file)).Or(t)
	refused(pool.WriteFile(t, p.Dir, "cut", string(whole[:len(whole)-20])), "nothing was restored")
	p.MustRun("restore", file, "--data", p.Data)
	p.Restart()
	agent.Restart()
	p.MustRun("release", held.String())
	p.AwaitCluster(held.Cluster)
	if before, after := p.Stdout(finished), p.Stdout(held); before != "hunter2\n" || after != before {
		t.Errorf("the jobs printed %q and %q", before, after)
	}
	if got := verify(t, p, "--head", noted.Head); !got.OK {
		t.Errorf("got %+v", got)
	}
}

func TestABackupMovesAPoolOntoThreeServers(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	job := p.Submit(pool.Shell("true"))
	p.MustRun("backup", "backup.tar.gz")
	p.Server.Stop(t)

	peers := need.Addresses(t, 3)
	var flags [3][]string
	var restores []*pool.Process
	for i, source := range []string{"--receive", filepath.Join(p.Dir, "backup.tar.gz"), "--receive"} {
		flags[i] = []string{
			"--data", pool.Dir(t), "--name", fmt.Sprint("roost", i), "--cluster-listen", peers[i], "--peers", strings.Join(peers, ","),
			"--cluster-secret-file", pool.WriteFile(t, pool.Dir(t), "secret", "secret\n"),
		}
		restores = append(restores, pool.Spawn(t, nil, slices.Concat([]string{"restore", source}, flags[i])...))
	}
	for _, restore := range restores {
		if restore.Wait(t) != 0 || !strings.Contains(restore.Output(), "restored") {
			t.Fatal(restore.Output())
		}
	}

	// The two that only received are a majority.
	pool.Spawn(t, nil, slices.Concat([]string{"server", "--listen", "127.0.0.1:0"}, flags[0])...)
	pool.Spawn(t, nil, slices.Concat([]string{"server", "--listen", strings.TrimPrefix(p.URL, "http://")}, flags[2])...)
	pool.Eventually(t, "the old token to show the old job", func() bool { return strings.Contains(p.Run("queue").Stdout, job.String()) })
}
