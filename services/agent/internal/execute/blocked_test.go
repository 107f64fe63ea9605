package execute

import (
	"context"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/driver"
)

// stoppedMeanwhile is a real driver, during whose start the job is stopped.
type stoppedMeanwhile struct {
	driver.Plain
	stop context.CancelFunc
}

func (d stoppedMeanwhile) Start(ctx context.Context, launch *driver.Launch) (driver.Processes, error) {
	d.stop()
	return d.Plain.Start(ctx, launch)
}

func TestAJobThatIsStoppedAsItsProcessStartsIsHandedOverToBeKilled(t *testing.T) {
	r := open(t, false)
	ctx, stop := context.WithCancel(t.Context())
	r.drivers = []driver.Driver{stoppedMeanwhile{driver.Plain{Supervisor: r.supervisor}, stop}}
	j, err := r.Start(ctx, Run{Task: taskOf("alice", sh("exec sleep 600"))})
	if err != nil {
		t.Fatalf("its process runs, and nobody has it: %v", err)
	}
	defer j.Close()
	j.Kill()
	<-j.Gone()
}

func TestCallsLeftBehindHoldOnlyTheirOwnersJobsThatHavePaths(t *testing.T) {
	r := open(t, false)
	r.stuck.add("alice", maxStuck)
	plain, withPath := events.JobSpec{Executable: "/bin/true"}, events.JobSpec{Executable: "/bin/true", InitialDir: "/"}
	if hold, _ := run(t, r, taskOf("alice", withPath)); hold == nil || !strings.Contains(hold.Reason, "does not answer") {
		t.Errorf("her job with a path has the hold %v", hold)
	}
	for owner, spec := range map[events.UserName]events.JobSpec{"alice": plain, "bob": withPath} {
		if hold, _ := run(t, r, taskOf(owner, spec)); hold != nil {
			t.Errorf("the job of %s is held: %s", owner, hold.Reason)
		}
	}
}
