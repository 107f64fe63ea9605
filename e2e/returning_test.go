package e2e

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestQueueSaysThatAJobWaitsForItsOutputs(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 1)
	gate := pool.NewGate(t)
	id := d.raw(d.dir(files{}), "echo started; "+gate.Wait()+"; echo 1 > result", func(*api.JobSpec) {})
	d.AwaitState(id, events.Running)
	shows := func(words string) {
		t.Helper()
		if out := d.Run("queue", id.String()); !strings.Contains(out.Stdout, words) {
			t.Errorf("the queue lacks %q: %+v", words, out)
		}
	}
	shows("on far")
	desk.Stop(t)
	gate.Open()
	d.explains(id, api.NotIdle, "its outputs wait")
	shows("has exited, and waits for its outputs")
	desk.Restart()
	d.ranOnce(id)
}
