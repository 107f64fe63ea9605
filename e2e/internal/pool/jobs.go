package pool

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// Shell returns a job that runs a script.
func Shell(script string) api.JobSpec {
	return api.JobSpec{Executable: "/bin/sh", Arguments: []string{"-c", script}}
}

// Submit queues a job as the admin, and returns the id of the first.
func (p *Pool) Submit(spec api.JobSpec) events.JobID {
	p.tb.Helper()
	return Must(p.Admin.Submit(p.Context(), spec)).Or(p.tb).First
}

// Job returns a job as it is now.
func (p *Pool) Job(id events.JobID) api.Job {
	p.tb.Helper()
	return Must(p.Admin.Job(p.Context(), id)).Or(p.tb)
}

// AwaitState waits until a job is in a state, and returns it.
func (p *Pool) AwaitState(id events.JobID, state events.JobState) (job api.Job) {
	p.tb.Helper()
	Eventually(p.tb, fmt.Sprintf("job %s to be %s", id, state), func() bool {
		p.tb.Helper()
		if job = p.Job(id); job.State != state && job.State.Finished() {
			p.tb.Fatalf("job %s is %s, and will never be %s", id, job.State, state)
		}
		return job.State == state
	})
	return job
}

// AwaitCluster waits until a cluster is done.
func (p *Pool) AwaitCluster(id events.ClusterID) api.Cluster {
	p.tb.Helper()
	return Must(p.Admin.Wait(p.Context(), id)).Or(p.tb)
}

// Await returns the first event that passes a filter and a test, which may be nil.
func (p *Pool) Await(filter sdk.EventFilter, test func(events.Event) bool) events.Event {
	p.tb.Helper()
	for e, err := range p.Admin.Follow(p.Context(), filter) {
		if Must(e, err).Or(p.tb); test == nil || test(e) {
			return e
		}
	}
	p.tb.Fatal("the event stream ended")
	return events.Event{}
}

// Events returns the events so far that pass a filter.
func (p *Pool) Events(filter sdk.EventFilter) []events.Event {
	p.tb.Helper()
	return Must(sdk.Collect(p.Admin.Events(p.Context(), filter))).Or(p.tb)
}

// Stdout returns what a job printed.
func (p *Pool) Stdout(id events.JobID) string {
	p.tb.Helper()
	var out strings.Builder
	Must(p.Admin.Output(p.Context(), id, &out, sdk.OutputOptions{})).Or(p.tb)
	return out.String()
}

// Verify checks the log's chain and invariants.
func (p *Pool) Verify() {
	p.tb.Helper()
	p.MustRun("audit", "verify")
}

// Gate is a file that jobs wait for.
type Gate struct {
	tb   testing.TB
	path string
}

// NewGate returns a closed gate.
func NewGate(tb testing.TB) Gate {
	tb.Helper()
	return Gate{tb, filepath.Join(Dir(tb), "open")}
}

// Wait returns a shell command that ends once the gate is open.
func (g Gate) Wait() string { return "until [ -e " + g.path + " ]; do sleep 0.02; done" }

// Open lets the jobs go on.
func (g Gate) Open() {
	g.tb.Helper()
	WriteFile(g.tb, filepath.Dir(g.path), filepath.Base(g.path), "")
}

// Lines returns the lines of a file that jobs append to, or none if it is not there.
func Lines(path string) []string {
	text, _ := os.ReadFile(path)
	var lines []string
	for line := range strings.Lines(string(text)) {
		if whole, ok := strings.CutSuffix(line, "\n"); ok {
			lines = append(lines, whole)
		}
	}
	return lines
}

// Alive reports whether a process runs. A zombie does not.
func Alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && syscall.Kill(pid, 0) != syscall.ESRCH && !strings.Contains(string(stat), ") Z ")
}
