package workflow

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestTheCommandLineWinsOverTheEnvironmentAndThatOverTheFile(t *testing.T) {
	t.Parallel()
	dir := write(t, "w.dag", `config c / JOB A a / VARS A x="1" / VARS A PREPEND y="2"`, "c",
		"\ufeff# limits\r\nN = 4\r\n\r\ndagman_max_jobs_submitted = $(N) * 2\r\nDAGMAN_MAX_JOBS_IDLE = 1\r\nDAGMAN_MAX_PRE_SCRIPTS = 1\r\n"+
			"DAGMAN_DEFAULT_APPEND_VARS = True\r\nDAGMAN_USE_STRICT = 0\r\nMAX_JOBS = 3")
	var options Options
	if err := options.Set(MaxPre, "20"); err != nil {
		t.Fatal(err)
	}
	w, err := Load(dir, "w.dag", []string{"_condor_DAGMAN_MAX_JOBS_IDLE=2", "_CONDOR_DAGMAN_MAX_PRE_SCRIPTS=2"}, options)
	if err != nil {
		t.Fatal(err)
	}
	if s := w.settings; s.maxJobs != 8 || s.maxIdle != 2 || s.maxPre != 20 || s.maxPost != 20 {
		t.Errorf("the settings are %+v", s)
	}
	const want = `A(a) ["y = 2"]; c:8: DAGMAN_USE_STRICT has no effect: it tunes a part of DAGMan that Roost does not have; ` +
		"c:9: MAX_JOBS has no effect: it is no setting of a workflow"
	if got := outline(w.Graph); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if w.Job.Attributes[events.WorkflowExtrasAttribute] == "" {
		t.Error("the job could start on an agent that knows no settings")
	}
}

func TestABadConfigIsRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"DAGMAN_MAX_JOBS_IDLE = -1":             `c:1: DAGMAN_MAX_JOBS_IDLE: "-1" is not a whole number`,
		"# / DAGMAN_ALWAYS_RUN_POST = maybe":    `c:2: DAGMAN_ALWAYS_RUN_POST: "maybe" is not true or false`,
		"DAGMAN_MAX_JOB_IDLE = 1":               "c:1: DAGMAN_MAX_JOB_IDLE is not a setting that Roost supports; did you mean DAGMAN_MAX_JOBS_IDLE?",
		"DAGMAN_PUT_FAILED_JOBS_ON_HOLD = true": "c:1: DAGMAN_PUT_FAILED_JOBS_ON_HOLD: in Roost it is always false",
		"DAGMAN_MAX_JOBS_IDLE 5":                "c:1: ",
	} {
		if _, err := Load(write(t, "w.dag", "JOB A a / CONFIG c", "c", text), "w.dag", nil, Options{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
	if _, err := Load(write(t, "w.dag", "JOB A a / CONFIG c"), "w.dag", nil, Options{}); err == nil || err.Error() != "w.dag:2: c: no such file or directory" {
		t.Errorf("without the file: %v", err)
	}
}

func TestSeveralFilesAreOneWorkflow(t *testing.T) {
	t.Parallel()
	const text = "JOB A a / JOB B b / PARENT A CHILD B / CATEGORY B big / MAXJOBS big 1"
	dir := write(t, "x/w.dag", text, "y/w.dag", text, "x/w.dag_multi.rescue001", "DONE 1.A", "x/w.dag.rescue002", "DONE A")
	w, err := Load(dir, "x/w.dag", nil, Options{More: []string{"y/w.dag"}, UseDagDir: true})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := outline(w.Graph), "0.A(x/a); 0.B(x/b)<0.A big/1; 1.A(y/a) done; 1.B(y/b)<1.A big/1"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestSubmitCommandsAmendTheWorkflowsOwnJob(t *testing.T) {
	t.Parallel()
	dir := write(t, "w.dag", "JOB A a")
	w, err := Load(dir, "w.dag", []string{"PATH=/bin"}, Options{Append: []string{"+X = 1", "accounting_group = optics", "environment = A=b"}})
	if err != nil {
		t.Fatal(err)
	}
	if job := w.Job; job.Attributes["X"] != "1" || job.AccountingGroup != "optics" || len(job.Environment) != 2 ||
		job.Executable != events.AgentProgram || job.Attributes[fileAttribute] == "" || !job.SubmitMacros {
		t.Errorf("the job is %+v", job)
	}
	if _, err := Load(dir, "w.dag", nil, Options{Append: []string{"executable = /bin/true"}}); err == nil {
		t.Error("the runner was replaced")
	}
}
