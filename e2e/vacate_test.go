package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// saver notes each signal that it gets in a file, and then takes until a gate opens to save its work.
func saver(notes string, saved pool.Gate) api.JobSpec {
	return pool.Shell(`for s in TERM USR1 USR2; do trap "echo $s >> ` + notes + `; ` + saved.Wait() + `; echo saved >> ` + notes + `; exit" $s; done
		echo up >> ` + notes + `; sleep 600 & wait`)
}

func awaitNotes(t *testing.T, path string, want ...string) {
	t.Helper()
	pool.Eventually(t, fmt.Sprint(want), func() bool { return len(pool.Lines(path)) >= len(want) })
	if got := pool.Lines(path); !slices.Equal(got, want) {
		t.Fatalf("the job noted %q, want %q", got, want)
	}
}

func TestStoppingAgentWaitsForJobsToSaveUntilASecondSignal(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	agent := p.Agent("ash", "--cpus=3")
	slow, stuck, saved := filepath.Join(p.Dir, "slow"), filepath.Join(p.Dir, "stuck"), pool.NewGate(t)
	first, second := p.Submit(saver(slow, saved)), p.Submit(saver(stuck, pool.NewGate(t)))
	awaitNotes(t, slow, "up")
	awaitNotes(t, stuck, "up")
	agent.Signal(syscall.SIGTERM)
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeHostAbsent}}, nil)
	late := p.Submit(pool.Shell("true"))

	saved.Open()
	p.AwaitState(first, events.Idle)
	awaitNotes(t, slow, "up", "TERM", "saved")
	if agent.Exited() || p.Job(second).State != events.Running {
		t.Fatal("the agent did not wait for its other job")
	}
	agent.Signal(syscall.SIGTERM)
	agent.Wait(t)
	p.AwaitState(second, events.Idle)
	if awaitNotes(t, stuck, "up", "TERM"); p.Job(late).Attempts != 0 || p.Job(first).Attempts != 1 {
		t.Error("the stopping agent was given a job")
	}
	p.Verify()
}

func TestNowKillsAtOnce(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus=2")
	fresh, stopping, never := filepath.Join(p.Dir, "fresh"), filepath.Join(p.Dir, "stopping"), pool.NewGate(t)
	first, second := p.Submit(saver(fresh, never)), p.Submit(saver(stopping, never))
	awaitNotes(t, fresh, "up")
	awaitNotes(t, stopping, "up")
	p.MustRun("rm", "--now", first.String())
	p.AwaitCluster(first.Cluster)
	awaitNotes(t, fresh, "up")

	p.MustRun("hold", second.String())
	awaitNotes(t, stopping, "up", "TERM")
	p.MustRun("hold", "--now", second.String())
	p.MustRun("release", second.String())
	awaitNotes(t, stopping, "up", "TERM", "up")
	p.MustRun("rm", second.String())
	awaitNotes(t, stopping, "up", "TERM", "up", "TERM")
	p.MustRun("condor", "install", p.Dir)
	pool.SpawnBinary(t, filepath.Join(p.Dir, "condor_rm"), p.Env(), "-forcex", second.String()).Wait(t)
	p.AwaitCluster(second.Cluster)
	p.Verify()
}

func TestHeldAndRemovedJobsGetTheirOwnSignals(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("old", "--cpus=2", "--attr=HasStopSignals=false")
	notes, saved := filepath.Join(p.Dir, "notes"), pool.NewGate(t)
	spec := saver(notes, saved)
	spec.HoldKillSignal, spec.RemoveKillSignal = int(syscall.SIGUSR1), int(syscall.SIGUSR2)
	id := p.Submit(spec)
	if why := p.MustRun("why", id.String()); !strings.Contains(why, "no host can send remove_kill_sig or hold_kill_sig") {
		t.Errorf("on a host without the feature, why says:\n%s", why)
	}
	p.Agent("new", "--cpus=1")
	awaitNotes(t, notes, "up")
	saved.Open()
	p.MustRun("hold", id.String())
	awaitNotes(t, notes, "up", "USR1", "saved")
	p.MustRun("release", id.String())
	awaitNotes(t, notes, "up", "USR1", "saved", "up")
	p.MustRun("rm", id.String())
	awaitNotes(t, notes, "up", "USR1", "saved", "up", "USR2", "saved")
}
