package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// policyHost starts an agent, and returns a function that replaces its config.
func policyHost(t *testing.T, p *pool.Pool, lines ...string) (a *pool.Agent, reconfigure func(lines ...string)) {
	t.Helper()
	write := func(lines []string) string {
		return pool.WriteFile(t, p.Dir, "host.config", "POLLING_INTERVAL = 0.05\n"+strings.Join(lines, "\n"))
	}
	a = p.Agent("a", "--cpus", "2", "--config", write(lines))
	return a, func(lines ...string) {
		write(lines)
		a.Signal(syscall.SIGHUP)
	}
}

func TestPolicySuspendsResumesAndEvicts(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	a, reconfigure := policyHost(t, p)
	pids := filepath.Join(p.Dir, "pids")
	id := p.Submit(pool.Shell("trap 'echo saved; exit 0' TERM; echo $$ >> " + pids + "; sleep 600 & wait"))
	pid := awaitPIDs(t, pids, 1)[0]
	paused := func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return strings.Contains(string(stat), ") T ")
	}
	const suspend = "WANT_SUSPEND = True\nSUSPEND = True\nCONTINUE = False"

	reconfigure(suspend)
	p.AwaitState(id, events.Suspended)
	pool.Eventually(t, "the process to stop", paused)
	reconfigure("SUSPEND = (")
	pool.Eventually(t, "a complaint", func() bool { return strings.Contains(a.Output(), "the old config stays in force") })
	if !paused() {
		t.Error("a bad config changed the policy")
	}
	reconfigure()
	p.AwaitState(id, events.Running)
	pool.Eventually(t, "the process to go on", func() bool { return !paused() })

	reconfigure(suspend, `PREEMPT = Activity == "Suspended"`, "START = False")
	if requeued := awaitRequeue(t, p, id); requeued.Cause != events.CauseEvicted || p.Stdout(id) != "saved\n" {
		t.Errorf("requeued = %+v, after it printed %q", requeued, p.Stdout(id))
	}
	reconfigure()
	awaitPIDs(t, pids, 2)
	p.Verify()
}

func TestPolicyReadsTheJobAndHoldsIt(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	policyHost(t, p, "PREEMPT = TARGET.Guest && TotalJobRunTime >= 1", "KILL = time() - EnteredCurrentActivity >= 1",
		"WANT_HOLD = True", `WANT_HOLD_REASON = strcat("no guests of ", TARGET.Project)`)
	spec := pool.Shell("trap '' TERM; exec sleep 600")
	member := p.Submit(pool.Shell("exec sleep 600"))
	spec.Attributes = map[string]events.Expression{"Guest": "true", "Project": `"ice"`}
	if job := p.AwaitState(p.Submit(spec), events.Held); job.HoldCode != events.HoldHostPolicy || job.HoldReason != "no guests of ice" {
		t.Errorf("job = %+v", job)
	}
	if job := p.Job(member); job.State != events.Running || job.Attempts != 1 {
		t.Errorf("the other job = %+v", job)
	}
}

func TestStartReadsTheHostsGauges(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	policyHost(t, p, `START = LoadAvg >= CondorLoadAvg && KeyboardIdle >= 0 && ClockDay < 7 && OpSys == "LINUX"`)
	p.AwaitState(p.Submit(pool.Shell("true")), events.Completed)
}
