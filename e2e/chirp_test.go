package e2e

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func TestAJobSetsItsOwnAttributes(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "2")
	user := newLab(t, p).as("alice")
	got := p.MustRun("run", "--scratch", "--set", "want_io_proxy=true", "--", "sh", "-c", `exec 2>&1
condor_chirp set_job_attr Loss -0.5; condor_chirp set_job_attr Loss -0.5; condor_chirp set_job_attr_delayed Phase '"warm up"'
for name in loss Phase ClusterId Nothing; do condor_chirp get_job_attr $name; done
for name in Owner RequestMemory; do condor_chirp set_job_attr $name 1 2>/dev/null || echo refused; done
condor_chirp set_job_attr Phase '1 +' 2>/dev/null || echo refused`)
	if want := "-0.5\n\"warm up\"\n1\nUNDEFINED\nrefused\nrefused\nrefused\n"; got != want {
		t.Errorf("it printed %q, want %q", got, want)
	}
	if edits := p.Events(sdk.EventFilter{Types: []events.Type{events.TypeJobEdited}}); len(edits) != 2 {
		t.Errorf("the log has %d edits, want 2", len(edits))
	}
	user.expect("condor_history 1 -af Loss Phase", "-0.5 warm up\n")

	// Without want_io_proxy, and from outside the job.
	gate := pool.NewGate(t)
	id := p.Submit(pool.Shell("PATH=$PATH:" + user.bin + "; condor_chirp set_job_attr ChirpDone 1; condor_chirp set_job_attr Done 1 2>&1; echo $ROOST_CHIRP >" + p.Dir + "/way; " + gate.Wait()))
	user.refused("ROOST_CHIRP='"+awaitLines(t, p.Dir+"/way", 1)[0]+"' condor_chirp set_job_attr ChirpDone 2", "only a job's own processes")
	gate.Open()
	if job := p.AwaitState(id, events.Completed); len(job.Attributes) != 1 || job.Attributes["ChirpDone"] != "1" || !strings.Contains(p.Stdout(id), "want_io_proxy") {
		t.Errorf("it has %v, and printed %q", job.Attributes, p.Stdout(id))
	}
	p.Verify()
}
