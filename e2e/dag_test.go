package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// dagDir is a directory of workflow files. The jobs of node.sub add their node's
// name to a trace and then run NAME.sh, if it is there. say.sh adds its arguments.
type dagDir struct {
	*pool.Pool
	t *testing.T
}

func newDAGDir(t *testing.T, shared *pool.Pool, lines ...string) dagDir {
	t.Helper()
	d := dagDir{shared.For(t), t}
	d.Dir = pool.Dir(t)
	d.write("node.sh", "#!/bin/sh", `echo "$1" >> `+d.Dir+"/trace", `if [ -f "$1.sh" ]; then . "./$1.sh"; fi`)
	d.write("node.sub", "executable = "+d.Dir+"/node.sh", "arguments = $(JOB) $(RETRY) $(Process)", "queue $(jobs:1)")
	d.write("say.sh", "#!/bin/sh", `echo "$@" >> `+d.Dir+"/trace")
	d.write("exit.sh", "#!/bin/sh", "exit $1")
	d.write("w.dag", lines...)
	return d
}

func (d dagDir) write(name string, lines ...string) {
	pool.WriteFile(d.t, d.Dir, name, strings.Join(lines, "\n")+"\n")
}

func (d dagDir) trace() []string { return pool.Lines(filepath.Join(d.Dir, "trace")) }

func (d dagDir) awaitTrace(line string) {
	d.t.Helper()
	pool.Eventually(d.t, line+" in the trace", func() bool { return slices.Contains(d.trace(), line) })
}

func (d dagDir) wantTrace(want ...string) {
	d.t.Helper()
	if got := d.trace(); !slices.Equal(got, want) {
		d.t.Errorf("trace = %q, want %q", got, want)
	}
}

func (d dagDir) submit(flags ...string) events.JobID {
	d.t.Helper()
	out := d.MustRun(append([]string{"submit", "--terse", "w.dag"}, flags...)...)
	return pool.Must(events.ParseJobID(strings.TrimSpace(out) + ".0")).Or(d.t)
}

// end waits for a workflow's exit code, and returns what it printed.
func (d dagDir) end(id events.JobID, want int) string {
	d.t.Helper()
	job, out := d.AwaitState(id, events.Completed), d.Stdout(id)
	if job.ExitCode == nil || *job.ExitCode != want {
		d.t.Fatalf("the workflow did not exit with %d:\n%s", want, out)
	}
	return out
}

func (d dagDir) nodes(id events.JobID) []api.Job {
	d.t.Helper()
	filter := sdk.JobFilter{Constraint: events.Expression("DAGManJobId == " + id.Cluster.Target().String())}
	return pool.Must(sdk.Collect(d.Admin.Jobs(d.Context(), filter))).Or(d.t)
}

func (d dagDir) wantNodes(id events.JobID, want string) {
	d.t.Helper()
	var got []string
	for _, job := range d.nodes(id) {
		got = append(got, strings.Trim(string(job.Attributes["DAGNodeName"]), `"`)+":"+string(job.State))
	}
	if strings.Join(got, " ") != want {
		d.t.Errorf("the workflow's jobs are %q, want %q", got, want)
	}
}

func (d dagDir) wantText(text string, parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func dagJobs(names string) string {
	return "JOB " + strings.ReplaceAll(names, " ", " node.sub\nJOB ") + " node.sub"
}

func TestDAG(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "16", "--memory", "16384")
	for name, test := range map[string]func(*testing.T, *pool.Pool){
		"diamond": dagDiamond, "rescue": dagRescue, "written by its parent": dagWrittenByParent, "scripts": dagScripts,
		"throttle": dagThrottle, "abort": dagAbort, "removal": dagRemoval, "removal while held": dagRemovalWhileHeld,
		"one of a node's jobs fails": dagPartlyFailed, "nested": dagNested, "refused": dagRefused, "condor_submit_dag": dagCondor,
		"idle jobs": dagMaxIdle, "settings": dagSettings, "services": dagServices, "files of status": dagStatusFiles,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

func dagDiamond(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B C D"), "PARENT A CHILD B C", "PARENT B C CHILD D", "RETRY C 5")
	gate := pool.NewGate(t)
	d.write("B.sh", gate.Wait(), "./say.sh B ends")
	d.write("C.sh", `[ "$2" = 2 ]`)
	id := d.submit()
	pool.Eventually(t, "B, and C's third try", func() bool { return len(d.trace()) == 5 })
	gate.Open()
	d.wantText(d.end(id, 0), "C: its job exited with 1; retry 2 of 5", "D succeeded (4 of 4)")
	trace := d.trace()
	if slices.Sort(trace[1:5]); strings.Join(trace, ",") != "A,B,C,C,C,B ends,D" {
		t.Errorf("trace = %q", d.trace())
	}
	for _, job := range append(d.nodes(id), d.Job(id)) {
		if want := "w.dag+" + id.Cluster.Target().String(); job.BatchName != want {
			t.Errorf("batch name of %s = %q, want %q", job.ID, job.BatchName, want)
		}
	}
	d.MustRun("wait", id.Cluster.Target().String())
}

func dagRescue(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B C D"), "PARENT A CHILD B C", "PARENT B CHILD D", "RETRY B 3 UNLESS-EXIT 7")
	d.write("B.sh", "exit 7")
	id := d.submit("--max-jobs", "1")
	d.wantText(d.end(id, 1), "2 of 4 nodes are done, and 1 failed: B", "w.dag.rescue001")
	if d.Run("wait", id.Cluster.Target().String()).Code == 0 {
		t.Error("waiting for a failed workflow succeeded")
	}
	d.wantText(d.end(d.submit(), 1), "w.dag.rescue002")
	d.wantTrace("A", "B", "C", "B")
	d.wantText(d.end(d.submit("--force", "--max-jobs", "1"), 1), "w.dag.rescue001")
	d.write("B.sh", "exit 0")
	d.end(d.submit(), 0)
	d.wantTrace("A", "B", "C", "B", "A", "B", "C", "B", "D")
	d.wantNodes(d.awaited(d.submit()), "A:completed B:completed C:completed D:completed")
}

func (d dagDir) awaited(id events.JobID) events.JobID {
	d.t.Helper()
	d.end(id, 0)
	return id
}

func dagWrittenByParent(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A"), "JOB B b.sub DIR made", "PARENT A CHILD B",
		`VARS B word="a \"b\" $(JOB)" path="c:\\"`, `VARS B APPEND late="vars"`, "ENV SET COLOUR=teal")
	d.write("A.sh", "mkdir made; cp b.in made/b.sub")
	d.write("b.in", "executable = ../b.sh", "late = file", "getenv = true", "arguments = $(late) $(path) $ENV(COLOUR) $(DAG_PARENT_NAMES)",
		"environment = WORD=$(word)", "queue")
	d.write("b.sh", "#!/bin/sh", `printf '%s\n' "$* $WORD $COLOUR ${ROOST_TOKEN:-no-token} ${PWD##*/}" >> ../trace`)
	d.end(d.submit(), 0)
	d.wantTrace("A", `vars c:\ teal A a "b" B teal no-token made`)
}

func dagScripts(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B C D"), "JOB E missing.sub", "JOB F none NOOP", dagJobs("G H"), "FINAL Z node.sub",
		"PARENT A CHILD B", "PARENT B CHILD C", "PARENT C CHILD D", "PARENT D CHILD E", "PARENT E CHILD F", "PARENT F CHILD G", "PARENT G CHILD H",
		"SCRIPT PRE A say.sh pre $JOB $retry $MAX_RETRIES $RETURN", "SCRIPT POST A say.sh post $NODE $RETURN $PRE_SCRIPT_RETURN x=$JOB", "RETRY A 4",
		"SCRIPT PRE B exit.sh 5", "PRE_SKIP B 5", "SCRIPT POST B say.sh never",
		"SCRIPT DEFER 9 0 PRE C again.sh", "SCRIPT POST C say.sh $RETURN $PRE_SCRIPT_RETURN $SUCCESS",
		"SCRIPT DEBUG d.log STDOUT POST D echo $JOBID", "SCRIPT POST E say.sh $RETURN", "SCRIPT POST F say.sh noop $RETURN",
		"SCRIPT POST G exit.sh 1", "SCRIPT PRE Z say.sh final $DAG_STATUS $FAILED_COUNT $FUTILE_COUNT")
	d.write("A.sh", "exit 3")
	d.write("C.sh", "kill -9 $$")
	d.write("again.sh", "#!/bin/sh", "./say.sh again", "[ -f once ] || { touch once; exit 9; }")
	id := d.submit()
	d.wantText(d.end(id, 0), "missing.sub", "G failed: its POST script exited with 1")
	d.wantTrace("pre A 0 4 $RETURN", "A", "post A 3 0 x=$JOB", "again", "again", "C", "-9 0 False", "D", "-1001", "noop 0", "G", "final 2 1 1", "Z")
	if got, want := pool.Lines(filepath.Join(d.Dir, "d.log")), d.nodes(id)[2].ID.String(); !slices.Equal(got, []string{want}) {
		t.Errorf("$JOBID = %q, want %s", got, want)
	}
}

func dagThrottle(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B C D"), "CATEGORY ALL_NODES one", "MAXJOBS one 1", "PRIORITY C 5", "PRIORITY A -1")
	id := d.awaited(d.submit())
	d.wantTrace("C", "B", "D", "A")
	jobs := d.nodes(id)
	for i, job := range jobs[1:] {
		if job.SubmittedAt.Before(jobs[i].FinishedAt) {
			t.Errorf("%s was submitted before %s finished", job.ID, jobs[i].ID)
		}
	}
	if jobs[0].Priority != 5 {
		t.Errorf("C's job has priority %d, want 5", jobs[0].Priority)
	}
}

func dagAbort(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B C"), "PARENT A CHILD C", "RETRY ALL_NODES 3", "ABORT-DAG-ON B 10 RETURN 42")
	d.write("A.sh", pool.NewGate(t).Wait())
	d.write("B.sh", "exit 10")
	id := d.submit()
	d.wantText(d.end(id, 42), "B aborts the workflow", "w.dag.rescue001")
	d.wantNodes(id, "A:removed B:completed")
}

func dagRemoval(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B C"), "PARENT A CHILD B", "PARENT B CHILD C", "RETRY B 2", "FINAL Z node.sub",
		"SCRIPT PRE A say.sh pre", "SCRIPT POST Z say.sh status $DAG_STATUS")
	gate := pool.NewGate(t)
	d.write("B.sh", gate.Wait())
	id := d.submit()
	d.awaitTrace("B")
	d.wantText(d.Run("submit", "w.dag").Stderr, "in the queue already, as job "+id.String())
	d.MustRun("rm", id.String())
	d.awaitTrace("status 4")
	for _, job := range pool.Must(sdk.Collect(d.Admin.Jobs(d.Context(), sdk.JobFilter{
		Constraint: events.Expression("DAGFile == " + strconv.Quote(d.Dir+"/w.dag")),
	}))).Or(t) {
		d.AwaitCluster(job.ID.Cluster)
	}
	d.wantNodes(id, "A:completed B:removed Z:completed")
	gate.Open()
	d.end(d.submit(), 0)
	d.wantTrace("pre", "A", "B", "Z", "status 4", "B", "C", "Z", "status 0")
}

func dagRemovalWhileHeld(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B"), "PARENT A CHILD B")
	gate := pool.NewGate(t)
	d.write("B.sh", gate.Wait())
	id := d.submit()
	d.awaitTrace("B")
	d.MustRun("hold", id.String())
	d.Await(sdk.EventFilter{Job: id.Target(), Types: []events.Type{events.TypeClaimDeactivated}}, nil)
	d.wantNodes(id, "A:completed B:running")
	d.MustRun("rm", id.String())
	d.wantNodes(id, "A:completed B:removed")
	gate.Open()
	d.wantNodes(d.awaited(d.submit()), "B:completed")
}

func dagPartlyFailed(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A"), `VARS A jobs="3"`, "SCRIPT POST A say.sh $RETURN $JOB_COUNT $JOB_ABORT_COUNT $EXIT_CODE_LIST $EXIT_CODES $EXIT_CODE_COUNTS")
	d.write("A.sh", `[ "$3" = 1 ] && exit 6`, pool.NewGate(t).Wait())
	d.wantNodes(d.awaited(d.submit()), "A:removed A:completed A:removed")
	d.awaitTrace("6 3 2 ,6, 6 6:1")
}

func dagNested(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A Z"), "SPLICE S pair.dag", "SUBDAG EXTERNAL U pair.dag", "RETRY U 1",
		"PARENT A CHILD S", "PARENT S CHILD U", "PARENT U CHILD Z")
	d.write("pair.dag", dagJobs("X"), "JOB Y {", "executable = node.sh", "arguments = $(JOB)", "}", "PARENT X CHILD Y")
	d.write("Y.sh", "[ -f once ] || { touch once; exit 1; }")
	d.end(d.submit(), 0)
	d.wantTrace("A", "S+X", "S+Y", "X", "Y", "Y", "Z")
}

func dagRefused(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B C"), "PARENT B CHILD C", "PARENT C CHILD B")
	out := d.Run("submit", "w.dag")
	d.wantText(out.Stderr, "w.dag:5: this line makes a cycle", "B → C → B")
	if out.Code == 0 || out.Stdout != "" {
		t.Errorf("a cycle was not refused: %+v", out)
	}
	d.wantText(d.Run("submit", "node.sub", "--force").Stderr, "are for a DAG")
	d.wantText(d.Run("submit", "w.dag", "a=b").Stderr, "use VARS")
}

func dagCondor(t *testing.T, p *pool.Pool) {
	d := newDAGDir(t, p, dagJobs("A B"))
	d.MustRun("condor", "install", "bin")
	run := func(name string, args ...string) (string, error) {
		cmd := exec.CommandContext(d.Context(), filepath.Join(d.Dir, "bin", name), args...)
		cmd.Dir, cmd.Env = d.Dir, d.Env()
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := run("condor_submit_dag", "-valgrind", "w.dag"); err == nil {
		t.Errorf("an option that is not honoured was accepted: %s", out)
	}
	d.wantText(pool.Must(run("condor_submit_dag", "-no_submit", "w.dag")).Or(t), "is valid")
	out := pool.Must(run("condor_submit_dag", "-f", "-MaxJobs", "1", "-batch-name", "night", "w.dag")).Or(t)
	_, cluster, _ := strings.Cut(out, "1 job(s) submitted to cluster ")
	id := pool.Must(events.ParseJobID(strings.TrimSpace(cluster) + "0")).Or(t)
	d.wantText(d.end(id, 0), "The workflow succeeded.")
	d.wantTrace("A", "B")
	d.wantText(d.nodes(id)[0].BatchName, "night")
	d.wantText(strings.Join(pool.Lines(filepath.Join(d.Dir, "w.dag.dagman.out")), "\n"), "B succeeded")
}

// TestDAGSurvives breaks something while a node runs, after its parent has failed once and then succeeded.
func TestDAGSurvives(t *testing.T) {
	t.Parallel()
	killRunner := func(signal syscall.Signal) func(dagDir, *pool.Agent) {
		return func(d dagDir, _ *pool.Agent) {
			pid := pool.Must(strconv.Atoi(pool.Lines(filepath.Join(d.Dir, "runner"))[0])).Or(d.t)
			pool.Must(0, syscall.Kill(pid, signal)).Or(d.t)
			pool.Eventually(d.t, "the runner's end", func() bool { return !pool.Alive(pid) })
		}
	}
	killServer := func(d dagDir, _ *pool.Agent) { d.Server.Kill(d.t); d.Restart() }
	for name, fault := range map[string]func(dagDir, *pool.Agent){
		"kill -9 of the server": killServer,
		"kill -9 of roost up":   killServer,
		"a restart of roost up": func(d dagDir, _ *pool.Agent) { d.Server.Stop(d.t); d.Restart() },
		"kill -9 of the agent":  func(d dagDir, a *pool.Agent) { a.Kill(d.t); a.Restart() },
		"kill -9 of the runner": killRunner(syscall.SIGKILL),
		"kill of the runner":    killRunner(syscall.SIGTERM),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var p *pool.Pool
			var agent *pool.Agent
			if strings.HasSuffix(name, "roost up") {
				p = pool.Up(t, "--cpus", "2")
			} else {
				p = pool.Serve(t)
				agent = p.Agent("a", "--cpus", "2")
			}
			d := newDAGDir(t, p, dagJobs("A B C"), "PARENT A CHILD B", "PARENT B CHILD C", "RETRY A 1",
				"SCRIPT POST A post.sh $RETURN", "SCRIPT PRE B say.sh pre")
			gate := pool.NewGate(t)
			d.write("post.sh", "#!/bin/sh", "echo $PPID > runner", "./say.sh post $1", "exit $1")
			d.write("A.sh", `[ "$2" = 1 ]`)
			d.write("B.sh", gate.Wait())
			id := d.submit()
			d.awaitTrace("B")
			fault(d, agent)
			gate.Open()
			d.end(id, 0)
			d.wantNodes(id, "A:completed A:completed B:completed C:completed")
			// B's one job starts again if its host was lost.
			if got := strings.Join(slices.Compact(d.trace()), ","); got != "A,post 1,A,post 0,pre,B,C" || len(d.trace()) > 6+d.nodes(id)[2].Attempts {
				t.Errorf("trace = %q", d.trace())
			}
			d.Verify()
		})
	}
}

func TestDAGWithNoHostIsExplained(t *testing.T) {
	t.Parallel()
	d := newDAGDir(t, pool.Serve(t), dagJobs("A"))
	d.wantText(d.Run("submit", "w.dag").Stderr, "1.0 cannot run: it is a local job", "--cpus 0")
}

// upWithDAG runs "roost up" in dir until the workflow is done, and returns its output and exit code.
func upWithDAG(t *testing.T, dir, data, file string) (string, int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), pool.Patience)
	defer cancel()
	up := exec.CommandContext(ctx, pool.Binary(), "up", "--exit-when-done", "--data", data, "--listen", "127.0.0.1:0", file)
	up.Dir, up.Env = dir, pool.Environ()
	out, _ := up.CombinedOutput()
	return string(out), up.ProcessState.ExitCode()
}

func TestDAGExample(t *testing.T) {
	t.Parallel()
	dir := pool.Dir(t)
	for _, name := range []string{"diamond.dag", "diamond.sub"} {
		pool.WriteFile(t, dir, name, string(pool.Must(os.ReadFile(filepath.Join(need.Checkout(), "docs", "examples", name))).Or(t)))
	}
	out, code := upWithDAG(t, dir, pool.Dir(t), "diamond.dag")
	dagDir{t: t}.wantText(out, "C: its job exited with 1; retry 1 of 2", "D succeeded (4 of 4)", "The workflow succeeded.")
	if code != 0 {
		t.Errorf("exit code = %d", code)
	}
}

func TestUpLeavesADAGThatIsStalledAndTakesItUpAgain(t *testing.T) {
	t.Parallel()
	dir, data := pool.Dir(t), pool.Dir(t)
	pool.WriteFile(t, dir, "w.dag", "JOB A a.sub\nJOB B a.sub\nVARS A hold=\"true\"\n")
	pool.WriteFile(t, dir, "a.sub", "executable = /bin/true\nqueue\n")
	for _, want := range []string{"B succeeded", "in the queue already, as job 1.0"} {
		out, code := upWithDAG(t, dir, data, "w.dag")
		dagDir{t: t}.wantText(out, want, "The workflow waits")
		if code != 1 {
			t.Errorf("exit code = %d, want 1", code)
		}
	}
}
