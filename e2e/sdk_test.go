package e2e

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

func TestSDKErrorsHaveKinds(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	ctx, id := p.Context(), p.Submit(pool.Shell("true"))
	_, invalid := p.Admin.Submit(ctx, api.JobSpec{Executable: "/bin/true", RequestCPUs: -1})
	_, unauthorized := p.Client("wrong").Job(ctx, id)
	_, forbidden := p.Client(p.NewToken("bob", events.RoleUser)).Hold(ctx, id.Target(), "")
	_, notFound := p.Admin.Wait(ctx, 99)
	_, conflict := p.Admin.Release(ctx, id.Target(), "")
	p.Server.Stop(t)
	_, unavailable := sdk.Collect(p.Client(p.Token).Follow(ctx, sdk.EventFilter{}))
	for kind, err := range map[error]error{
		sdk.ErrInvalid: invalid, sdk.ErrUnauthorized: unauthorized, sdk.ErrForbidden: forbidden,
		sdk.ErrNotFound: notFound, sdk.ErrConflict: conflict, sdk.ErrUnavailable: unavailable,
	} {
		if !errors.Is(err, kind) {
			t.Errorf("got %v, want %v", err, kind)
		}
	}
	if problem, ok := errors.AsType[*api.Problem](invalid); !ok || problem.Field != "request_cpus" {
		t.Errorf("got %+v, want the field request_cpus", problem)
	}
}

func TestSDKListsAcrossPagesAndInThePast(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	ctx := p.Context()
	submitted := pool.Must(p.Admin.Submit(ctx, api.JobSpec{Executable: "/bin/true", Count: 1234})).Or(t)
	pool.Must(p.Admin.Remove(ctx, submitted.Cluster.Target(), "")).Or(t)
	idle := sdk.JobFilter{States: []events.JobState{events.Idle}}
	if now := pool.Must(sdk.Collect(p.Admin.Jobs(ctx, idle))).Or(t); len(now) != 0 {
		t.Errorf("%d jobs are idle now", len(now))
	}
	then := pool.Must(sdk.Collect(p.Admin.Jobs(ctx, idle, sdk.AtSeq(submitted.Seq), sdk.WithAd()))).Or(t)
	if len(then) != submitted.Count {
		t.Fatalf("%d jobs were idle then", len(then))
	}
	for proc, job := range then {
		if job.ID.Proc != proc || job.Ad["JobStatus"] != "1" {
			t.Fatalf("job number %d is %s, with JobStatus %q", proc, job.ID, job.Ad["JobStatus"])
		}
	}
}

func TestSDKRidesOutAServersDeath(t *testing.T) {
	t.Parallel()
	p, gate := pool.Serve(t), pool.NewGate(t)
	p.Agent("a")
	ctx, spec := p.Context(), pool.Shell("echo before; "+gate.Wait()+"; echo after")
	id := pool.Must(p.Admin.Submit(ctx, spec, sdk.IdempotencyKey("once"))).Or(t).First

	var followed []events.Seq
	for event, err := range p.Admin.Follow(ctx, sdk.EventFilter{}) {
		followed = append(followed, pool.Must(event, err).Or(t).Seq)
		if event.Type == events.TypeJobCompleted {
			break
		}
		if event.Type != events.TypeClaimActivated {
			continue
		}
		output := &firstWrite{then: func() {
			p.Server.Kill(t)
			p.Restart()
			gate.Open()
		}}
		pool.Must(p.Admin.Output(ctx, id, output, sdk.OutputOptions{Follow: true})).Or(t)
		if output.text != "before\nafter\n" {
			t.Errorf("the output is %q", output.text)
		}
	}
	for i, seq := range followed {
		if int(seq) != i+1 {
			t.Fatalf("the events have a gap or a repeat: %v", followed)
		}
	}
	if job := pool.Must(p.Admin.WaitJob(ctx, id)).Or(t); job.State != events.Completed || job.Attempts != 1 {
		t.Errorf("the job is %s after %d attempts", job.State, job.Attempts)
	}
	if again := pool.Must(p.Admin.Submit(ctx, spec, sdk.IdempotencyKey("once"))).Or(t); again.First != id {
		t.Errorf("the same key queued %s beside %s", again.First, id)
	}
}

// firstWrite keeps what is written, and acts once the first of it has come.
type firstWrite struct {
	text string
	then func()
}

func (w *firstWrite) Write(p []byte) (int, error) {
	if w.text == "" {
		w.then()
	}
	w.text += string(p)
	return len(p), nil
}

func TestSDKExampleRuns(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	example := exec.CommandContext(t.Context(), "go", "run", "./docs/examples/sdk")
	example.Dir, example.Env = need.Checkout(), pool.Environ(p.Env()...)
	out, err := example.Output()
	want := []string{"1.0 exited with 0: hello from job 0\n", "1.1 exited with 0: hello from job 1\n", "1.2 exited with 0: hello from job 2\n"}
	if got := slices.Sorted(strings.Lines(string(out))); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
