package e2e

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func TestKilledServerLosesNoJobAndRunsNoneTwice(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("a", "--cpus", "5")
	runs, gate := filepath.Join(p.Dir, "runs"), pool.NewGate(t)
	record := "echo $ROOST_JOB_ID >> " + runs
	long := p.Submit(pool.Shell(record + "; " + gate.Wait()))
	p.AwaitState(long, events.Running)

	var stop atomic.Bool
	var submitted atomic.Int64
	var submitters sync.WaitGroup
	acknowledged := make([][]events.JobID, 3)
	for i := range acknowledged {
		client := p.Client(p.Token)
		submitters.Go(func() {
			for !stop.Load() {
				// A job that is not acknowledged may run or not, but never twice.
				if answer, err := client.Submit(t.Context(), pool.Shell(record)); err == nil {
					acknowledged[i] = append(acknowledged[i], answer.First)
					submitted.Add(1)
				}
			}
		})
	}
	t.Cleanup(func() { stop.Store(true); submitters.Wait() })
	random := rand.New(rand.NewPCG(1, 2))
	for range 6 {
		next := submitted.Load() + 1 + random.Int64N(60)
		pool.Eventually(t, "more submissions", func() bool { return submitted.Load() >= next })
		p.Server.Kill(t)
		p.Restart()
	}
	stop.Store(true)
	submitters.Wait()
	gate.Open()
	pool.Eventually(t, "the queue to empty", func() bool {
		return len(pool.Must(sdk.Collect(p.Admin.Clusters(t.Context(), sdk.ClusterFilter{}))).Or(t)) == 0
	})

	times := map[string]int{}
	for _, id := range pool.Lines(runs) {
		if times[id]++; times[id] > 1 {
			t.Errorf("job %s ran twice", id)
		}
	}
	for _, id := range append(slices.Concat(acknowledged...), long) {
		if times[id.String()] == 0 {
			t.Errorf("job %s was acknowledged and never ran", id)
		}
	}
	if job := p.Job(long); job.Attempts != 1 || *job.ExitCode != 0 {
		t.Errorf("the job that ran through it all = %+v", job)
	}
	p.Verify()
}

func TestIdempotencyKeyOutlivesTheServer(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	submit := func() api.Submitted {
		return pool.Must(p.Admin.Submit(p.Context(), api.JobSpec{Executable: "/bin/true", Count: 3}, sdk.IdempotencyKey("once"))).Or(t)
	}
	first := submit()
	p.Server.Kill(t)
	p.Restart()
	if again := submit(); again != first {
		t.Errorf("the same key gave %+v, then %+v", first, again)
	}
}

func TestHungAgentsGangDiesBeforeItRunsElsewhere(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t, pool.Config(t, "JOB_DEFAULT_LEASE_DURATION = 4"))
	hung := p.Agent("a", "--cpus", "1")
	p.Agent("b", "--cpus", "1")
	pids := filepath.Join(p.Dir, "pids")
	gang := pool.Shell("echo $$ >> " + pids + "; exec sleep 600")
	gang.Universe, gang.MachineCount = events.Parallel, 2
	id := p.Submit(gang)
	before := awaitPIDs(t, pids, 2)

	hung.Signal(syscall.SIGSTOP)
	p.Agent("c", "--cpus", "1")
	awaitPIDs(t, pids, 3)
	if slices.ContainsFunc(before, pool.Alive) {
		t.Error("the gang has two live copies")
	}
	if host := pool.Must(p.Admin.Host(p.Context(), "a")).Or(t); host.State != api.Absent {
		t.Errorf("the hung host is %s", host.State)
	}
	if job := p.Job(id); job.Attempts != 2 || slices.Contains(job.Hosts, "a") {
		t.Errorf("job = %+v", job)
	}
	hung.Signal(syscall.SIGCONT)
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeHostReturned, events.TypeHostJoined}, After: p.Await(
		sdk.EventFilter{Types: []events.Type{events.TypeHostAbsent}}, nil).Seq}, func(e events.Event) bool { return e.Actor == hung.Name.Actor() })
	p.Verify()
}
