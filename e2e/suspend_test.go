package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func awaitStopped(t *testing.T, pids []string, want bool) {
	t.Helper()
	for _, pid := range pids {
		pool.Eventually(t, fmt.Sprint("process ", pid, " to have stopped: ", want), func() bool {
			return strings.Contains(string(pool.Must(os.ReadFile("/proc/"+pid+"/stat")).Or(t)), ") T ") == want
		})
	}
}

func TestUsersSuspendContinueAndVacateTheirJobs(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	ash := p.Agent("ash", "--cpus", "1")
	p.Agent("birch", "--cpus", "1")
	alice := newLab(t, p).as("alice")
	pids := filepath.Join(p.Dir, "pids")
	spec := pool.Shell("trap 'echo saved >>" + pids + ".saved; exit' TERM; echo $$ >>" + pids + "; sleep 300 & wait")
	spec.Universe, spec.MachineCount, spec.Owner = events.Parallel, 2, "alice"
	id := p.Submit(spec)
	nodes := awaitLines(t, pids, 2)
	if _, err := p.Client(p.NewToken("bob", events.RoleUser)).Suspend(p.Context(), id.Target(), ""); !errors.Is(err, sdk.ErrForbidden) {
		t.Errorf("another user's request gives %v", err)
	}

	alice.refused("condor_continue 1.0", "Job 1.0 not running to be continued")
	alice.expect("condor_suspend 1.0", "Job 1.0 suspended\n")
	p.AwaitState(id, events.Suspended)
	awaitStopped(t, nodes, true)
	ash.Kill(t)
	ash.Restart()
	alice.expect("condor_continue 1", "All jobs in cluster 1 have been continued\n")
	p.AwaitState(id, events.Running)
	awaitStopped(t, nodes, false)

	p.MustRun("suspend", "1")
	awaitStopped(t, nodes, true)
	alice.refused("condor_continue 1.0", "Permission denied")
	alice.expect("condor_vacate_job 1.0", "Job 1.0 vacated\n")
	awaitStopped(t, awaitLines(t, pids, 4)[2:], false)
	alice.expect("condor_vacate_job -fast 1.0", "Job 1.0 fast-vacated\n")
	awaitLines(t, pids, 6)
	if saved := pool.Lines(pids + ".saved"); len(saved) != 2 {
		t.Errorf("%d nodes had time to save their work, want only the first two", len(saved))
	}
	p.MustRun("hold", "--now", "1")
	alice.refused("condor_vacate_job 1.0", "not running to be vacated")
	p.Verify()
}
