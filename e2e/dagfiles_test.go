package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func (d dagDir) text(name string) string {
	return strings.Join(pool.Lines(filepath.Join(d.Dir, name)), "\n")
}

func (d dagDir) awaitText(name, part string) {
	d.t.Helper()
	pool.Eventually(d.t, part+" in "+name, func() bool { return strings.Contains(d.text(name), part) })
}

// A job that runs makes room for the next node, and one that is held does not.
func dagMaxIdle(t *testing.T, p *pool.Pool) {
	gate := pool.NewGate(t)
	d := newDAGDir(t, p, dagJobs("A B C"), `VARS B hold="true"`, "NODE_STATUS_FILE status 0")
	d.write("A.sh", gate.Wait())
	id := d.submit("--max-idle", "1")
	d.awaitText("status", "NodesQueued = 2;\n  NodesPost = 0;\n  NodesReady = 1;")
	d.awaitText("status", "JobProcsHeld = 1;\n  JobProcsIdle = 1;")
	d.wantNodes(id, "A:running B:held")
	d.MustRun("release", d.nodes(id)[1].ID.String())
	d.awaitTrace("C")
	gate.Open()
	d.end(id, 0)
}

func dagSettings(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, "CONFIG c", dagJobs("A B C M H"), "PARENT A CHILD C", `VARS M jobs="2"`, `VARS A log="a.log"`,
		`VARS H periodic_hold="true" requirements="false"`)
	d.write("c", "DAGMAN_MAX_JOBS_SUBMITTED = 1", "DAGMAN_SUBMIT_DEPTH_FIRST = true", "DAGMAN_PROHIBIT_MULTI_JOBS = true",
		"DAGMAN_MAX_JOB_HOLDS = 1", "DAGMAN_MAX_RESCUE_NUM = 0", "DAGMAN_SUPPRESS_JOB_LOGS = true")
	d.wantText(d.end(d.submit(), 1), "DAGMAN_PROHIBIT_MULTI_JOBS forbids", "H failed: its job was removed", "has no rescue file")
	d.wantTrace("A", "C", "B")
	if log := d.text("a.log"); log != "" {
		t.Errorf("a log was written:\n%s", log)
	}
}

func dagServices(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, "SERVICE S node.sub", "SERVICE Broken none.sub", dagJobs("A"), "FINAL Z node.sub")
	d.write("S.sh", "touch up", pool.NewGate(t).Wait())
	d.write("A.sh", "until [ -e up ]; do sleep 0.05; done")
	id := d.submit("--max-jobs", "1")
	d.wantText(d.end(id, 0), "The service Broken could not be submitted", "2 of 2 nodes are done")
	d.wantNodes(id, "S:removed A:completed Z:completed")
}

// The run is stopped while B runs. The next one repeats no line of the state log.
func dagStatusFiles(t *testing.T, p *pool.Pool) {
	gate := pool.NewGate(t)
	d := newDAGDir(t, p, dagJobs("A B C"), "PARENT A CHILD B", "PARENT B CHILD C", "SCRIPT PRE B exit.sh 0",
		"NODE_STATUS_FILE status", "DOT g.dot UPDATE", "JOBSTATE_LOG states")
	d.write("B.sh", gate.Wait(), "exit 3")
	id := d.submit()
	d.awaitText("g.dot", `"B" [shape=ellipse label="B (R)"`)
	d.awaitText("states", "B EXECUTE")
	d.MustRun("hold", id.String())
	d.AwaitState(id, events.Held)
	gate.Open()
	d.MustRun("release", id.String())
	d.end(id, 1)

	var lines []string
	for line := range strings.Lines(d.text("states")) {
		if words := strings.Fields(line); words[1] != "INTERNAL" {
			lines = append(lines, words[1]+" "+words[2]+" "+words[6])
		}
	}
	if want := []string{
		"A SUBMIT 1", "A EXECUTE 1", "A JOB_TERMINATED 1", "A JOB_SUCCESS 1", "B PRE_SCRIPT_STARTED 2", "B PRE_SCRIPT_SUCCESS 2",
		"B SUBMIT 2", "B EXECUTE 2", "B JOB_TERMINATED 2", "B JOB_FAILURE 2",
	}; !slices.Equal(lines, want) {
		t.Errorf("the state log has %q, want %q", lines, want)
	}
	d.wantText(d.text("states"), "RECOVERY_STARTED", "RECOVERY_FINISHED", "DAGMAN_FINISHED 1")
	d.wantText(d.text("g.dot"), `"B" [shape=box label="B (E)"];`, `"A" -> "B";`)
	d.wantText(d.text("status"), `DagStatus = 6; /* "STATUS_ERROR (failed)" */`, "NodesDone = 1;", "NextUpdate = 0;",
		"Node = \"C\";\n  NodeStatus = 7;", `StatusDetails = "its job exited with 3";`)
}
