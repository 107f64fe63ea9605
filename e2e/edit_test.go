package e2e

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func TestEditsOfFilesAndEnvironmentAct(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "1")
	dir := pool.Dir(t)
	pool.WriteFile(t, dir, "right", "data\n")
	spec := pool.Shell(`{ cat right; echo "$WORD $OLD"; } > made; touch other`)
	spec.InitialDir, spec.Hold, spec.ShouldTransferFiles = dir, true, events.TransferAlways
	spec.Environment, spec.TransferInputFiles, spec.TransferOutputFiles = map[string]string{"OLD": "old"}, []string{"wrogn"}, []string{"other"}
	id := p.Submit(spec)
	p.MustRun("edit", id.String(), `environment="WORD=hunter2-$$(Cpus)"`, "+JobBatchName=\"run $(Cluster)\"", `+TransferInput="right"`, "transfer_output_files=made", `transfer_output_remaps="made=kept"`)
	if log := p.MustRun("events", "--json"); strings.Contains(log, "hunter2") {
		t.Errorf("the log shows an edited environment:\n%s", log)
	}
	p.Server.Stop(t)
	p.Restart()
	p.MustRun("release", id.String())
	if name := p.AwaitState(id, events.Completed).BatchName; name != "run 1" {
		t.Errorf("its batch is %q", name)
	}
	if got, err := os.ReadFile(filepath.Join(dir, "kept")); string(got) != "data\nhunter2-1 \n" {
		t.Errorf("the job wrote %q, %v", got, err)
	}
	if _, err := os.Stat(filepath.Join(dir, "other")); err == nil {
		t.Error("an output that is no longer listed came back")
	}
	p.Verify()
}

func TestEditsOfARunningJob(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "1", pool.Config(t, "solver_LIMIT = 2"))
	id := p.Submit(pool.Shell("sleep 600"))
	p.AwaitState(id, events.Running)
	edit := func(edit api.JobEdit) string {
		return pool.Must(p.Client(p.Token).Edit(p.Context(), id.Target(), edit)).Or(t).Warning
	}
	got := edit(api.JobEdit{Priority: new(1), ConcurrencyLimits: &map[events.LimitName]events.Amount{"sovler": 1}})
	for _, want := range []string{"the change of concurrency_limits waits for the next attempt", "did you mean solver?"} {
		if !strings.Contains(got, want) {
			t.Errorf("the warning %q lacks %q", got, want)
		}
	}
	if got := edit(api.JobEdit{AllowedExecuteDuration: new(events.Seconds(0.01))}); got != "" {
		t.Errorf("a time limit drew the warning %q", got)
	}
	if job := p.AwaitState(id, events.Held); job.HoldCode != events.HoldOverDuration || job.Attempts != 1 {
		t.Errorf("it is held for %q after %d attempts", job.HoldReason, job.Attempts)
	}
}

func TestAnEntryWinsAndAKeyStandsForOneSubmission(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	client := p.Client(p.Token)
	cluster := pool.Must(client.SubmitCluster(p.Context(), api.ClusterSpec{
		Common: api.JobSpec{Executable: "/bin/true", RequestMemoryExpr: "1024", TransferOutputFiles: []string{"a"}},
		Jobs:   []api.JobSpec{{RequestMemory: 8192, NoOutputFiles: true}, {}},
	})).Or(t).Cluster
	own, common := p.Job(events.JobID{Cluster: cluster}), p.Job(events.JobID{Cluster: cluster, Proc: 1})
	if own.RequestMemory != 8192 || own.RequestMemoryExpr != "" || len(own.TransferOutputFiles) != 0 || common.RequestMemoryExpr != "1024" || len(common.TransferOutputFiles) != 1 {
		t.Errorf("the jobs are %+v and %+v", own.JobSpec, common.JobSpec)
	}
	seeded := func(seed string) error {
		_, err := client.Submit(p.Context(), api.JobSpec{Executable: "/bin/true", Environment: map[string]string{"SEED": seed}}, sdk.IdempotencyKey("k"))
		return err
	}
	if first, again, other := seeded("1"), seeded("1"), seeded("2"); first != nil || again != nil || !errors.Is(other, sdk.ErrConflict) {
		t.Errorf("under one key: %v, %v, and for another environment %v", first, again, other)
	}
	if status, body := p.HTTP(p.Token, http.MethodPost, "/v1/jobs", `{"executable":"/bin/true","attributes":{"Args":"\"x\""}}`); status/100 != 4 || !strings.Contains(body, "arguments") {
		t.Errorf("an attribute that stands for a field got %d %s", status, body)
	}
}
