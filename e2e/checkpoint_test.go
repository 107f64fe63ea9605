package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/images"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func awaitLines(t *testing.T, path string, n int) []string {
	t.Helper()
	pool.Eventually(t, fmt.Sprint("line ", n, " of ", path), func() bool { return len(pool.Lines(path)) >= n })
	return pool.Lines(path)
}

func TestACheckpointingJobOutlivesThreeHosts(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	steps, stuck := filepath.Join(d.Dir, "steps"), filepath.Join(d.Dir, "stuck")
	// Steps 3, 5 and 7 each hang once, with their state half written.
	dir := d.dir(files{"run": `#!/bin/sh
mkdir -p state; read n sum <state/sum || { n=0; sum=0; }
n=$((n + 1)); echo $n $ROOST_HOST >>` + steps + `
echo half >state/sum; echo step $n
case $n in 3|5|7) grep -qs "^$n " ` + stuck + ` || { echo $n $PPID >>` + stuck + `; exec sleep 300; } esac
echo $n $((sum + n * n)) >state/sum
[ $n = 8 ] || exit 85
cp state/sum result`})
	host := d.host("h0", "h0", 1)
	id, _ := d.submit(dir, "executable = DIR/run\ncheckpoint_exit_code = 85\ntransfer_checkpoint_files = state\noutput = out\nqueue\n")
	for n := 1; n <= 3; n++ {
		supervisor := pool.Must(strconv.Atoi(strings.Fields(awaitLines(t, stuck, n)[n-1])[1])).Or(t)
		// The agent is stopped first, or it would tell the pool of its supervisor's end.
		host.Signal(syscall.SIGSTOP)
		pool.Must(0, syscall.Kill(supervisor, syscall.SIGKILL)).Or(t)
		host.Kill(t)
		// It boots again and takes no work, which spares the test a lease.
		d.MustRun("drain", string(host.Name))
		host.Restart()
		name := fmt.Sprint("h", n)
		host = d.host(events.HostName(name), name, 1)
	}
	if job := d.succeeds(id); job.Attempts != 4 || job.Checkpoints != 7 {
		t.Errorf("it took %d attempts and %d checkpoints", job.Attempts, job.Checkpoints)
	}
	for path, want := range map[string]string{
		dir + "/result": "8 204",
		dir + "/out":    "step 1,step 2,step 3,step 4,step 5,step 6,step 7,step 8",
		steps:           "1 h0,2 h0,3 h0,3 h1,4 h1,5 h1,5 h2,6 h2,7 h2,7 h3,8 h3",
	} {
		if got := strings.Join(pool.Lines(path), ","); got != want {
			t.Errorf("%s has %q, want %q", filepath.Base(path), got, want)
		}
	}
	d.Verify()
}

// counter is a script that counts its starts in the file n, prints each, and then does more.
func counter(more string) string {
	return `n=$(($(cat n 2>/dev/null || echo 0) + 1)); echo $n >n; echo $n; ` + more
}

func checkpointing(s *api.JobSpec) { s.CheckpointExitCode = 85 }

func (d domains) printed(id events.JobID, want string) {
	d.tb.Helper()
	if got := strings.Join(strings.Fields(d.Stdout(id)), " "); got != want {
		d.tb.Errorf("job %s printed %q, want %q", id, got, want)
	}
}

func TestAJobInAnImageTakesCheckpointsAndChirps(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "1", "--memory", "1024", withRuntime(t))
	spec := inImage(images.NewRegistry(t).Push("base", v1.Config{}, nil), counter("condor_chirp set_job_attr Step $n; [ $n = 3 ] || exit 85"))
	spec.CheckpointExitCode, spec.WantIOProxy = 85, true
	id := p.Submit(spec)
	if got, job := printedInImage(t, p, id), p.Job(id); got != "1 2 3" || job.Checkpoints != 2 || job.Attributes["Step"] != "3" {
		t.Errorf("it printed %q, took %d checkpoints, and has %v", got, job.Checkpoints, job.Attributes)
	}
}

func TestCheckpoints(t *testing.T) {
	t.Parallel()
	p := newDomains(t)
	p.reconfigure("FILE_QUOTA_MB = 3")
	p.host("desk", "home", 0)
	far := p.host("far", "away", 4)

	t.Run("one taken on the way out counts, and one cut short does not", func(t *testing.T) {
		d, waits := p.in(t), filepath.Join(pool.Dir(t), "waits")
		id := d.raw(d.dir(nil), counter(`case $n$(cat `+waits+` | wc -l) in
10) exit 85;; 20) ;; 21) trap 'exit 85' TERM;; 32) trap 'exit 0' TERM;; *) exit 0;; esac
echo >>`+waits+`; sleep 300 & wait`), func(s *api.JobSpec) { s.CheckpointExitCode, s.WhenToTransferOutput = 85, events.OutputOnExitOrEvict })
		for n := 1; n <= 3; n++ {
			awaitLines(t, waits, n)
			d.MustRun("vacate", id.String())
		}
		d.succeeds(id)
		d.printed(id, "1 2 3 4")
	})
	t.Run("a failure goes on from it, and a run after a success does not", func(t *testing.T) {
		d, failed := p.in(t), filepath.Join(pool.Dir(t), "failed")
		id := d.raw(d.dir(nil), counter(`echo $n >>`+failed+`.all; [ $n = 1 ] && exit 85; [ -e `+failed+` ] || { : >`+failed+`; exit 1; }`),
			func(s *api.JobSpec) { s.CheckpointExitCode, s.OnExitRemove = 85, "NumJobCompletions == 3" })
		d.succeeds(id)
		if got := pool.Lines(failed + ".all"); !slices.Equal(got, strings.Fields("1 2 2 1 2")) {
			t.Errorf("its steps were %q", got)
		}
	})
	t.Run("a missing file holds the job", func(t *testing.T) {
		d := p.in(t)
		id := d.raw(d.dir(nil), "exit 85", func(s *api.JobSpec) { s.CheckpointExitCode, s.TransferCheckpointFiles = 85, []string{"state"} })
		d.isHeld(id, events.HoldCheckpoint, "cannot read state: no such file")
	})
	t.Run("old ones make room, and one past the quota replaces none", func(t *testing.T) {
		d, flags := p.in(t), pool.Dir(t)
		const megabyte = "yes $n | head -c 1000000 >state"
		id := d.raw(d.dir(nil), counter(megabyte+`; [ $n -lt 6 ] && exit 85; [ -e `+flags+`/small ] && exit; yes | head -c 2500000 >state; exit 85`),
			func(s *api.JobSpec) { s.CheckpointExitCode, s.NoOutputFiles = 85, true })
		d.isHeld(id, events.HoldCheckpoint, "past their quota of 3 MiB")
		last := strings.Repeat("5\n", 500_000)
		if !d.stored(last) {
			t.Fatal("the last whole checkpoint is gone")
		}
		if listed := d.MustRun("files"); !strings.Contains(listed, "checkpoint: state") {
			t.Errorf("roost files shows\n%s", listed)
		}
		pool.WriteFile(t, flags, "small", "")
		d.MustRun("release", id.String())
		d.succeeds(id)
		d.printed(id, "1 2 3 4 5 6")
		pool.Eventually(t, "the finished job's checkpoint to be deleted", func() bool { return !d.stored(last) })
	})
	t.Run("in place it only starts again", func(t *testing.T) {
		d := p.in(t)
		dir := d.dir(files{"in": "typed\n"})
		d.succeeds(d.raw(dir, counter("cat; [ $n = 2 ] || exit 85"), func(s *api.JobSpec) {
			s.CheckpointExitCode, s.ShouldTransferFiles, s.FilesystemDomain, s.Input, s.Output = 85, events.TransferNever, "away", "in", "out"
		}))
		d.has(dir, files{"in": "typed\n", "out": "1\ntyped\n2\ntyped\n", "n": "2\n"})
	})
	t.Run("an evicted job can add to its output", func(t *testing.T) {
		d, waits := p.in(t), filepath.Join(pool.Dir(t), "waits")
		dir := d.dir(files{"run": "#!/bin/sh\n" + counter("echo e$n >&2; [ $n = 2 ] && exit; echo >"+waits+"; exec sleep 300")})
		id, _ := d.submit(dir, "executable = DIR/run\noutput = out\nerror = err\nwhen_to_transfer_output = ON_EXIT_OR_EVICT\nerase_output_and_error_on_restart = false\nqueue\n")
		awaitLines(t, waits, 1)
		d.MustRun("vacate", id.String())
		d.succeeds(id)
		if got := append(pool.Lines(dir+"/out"), pool.Lines(dir+"/err")...); !slices.Equal(got, strings.Fields("1 2 e1 e2")) {
			t.Errorf("it printed %q", got)
		}
	})
	t.Run("roost run", func(t *testing.T) {
		if got := p.in(t).MustRun("run", "--set", "checkpoint_exit_code=85", "--", "sh", "-c", counter("[ $n = 3 ] || exit 85")); got != "1\n2\n3\n" {
			t.Errorf("it printed %q", got)
		}
	})
	t.Run("the next agent stores one that was taken while there was none", func(t *testing.T) {
		d, gate, pid := p.in(t), pool.NewGate(t), filepath.Join(pool.Dir(t), "pid")
		id := d.raw(d.dir(nil), counter("[ $n = 2 ] && { echo $$ >"+pid+"; "+gate.Wait()+"; }; [ $n = 4 ] || exit 85"), checkpointing)
		program := pool.Must(strconv.Atoi(awaitLines(t, pid, 1)[0])).Or(t)
		far.Kill(t)
		gate.Open()
		pool.Eventually(t, "the program to exit", func() bool { return !pool.Alive(program) })
		far.Restart()
		if job := d.succeeds(id); job.Attempts != 1 {
			t.Errorf("it took %d attempts", job.Attempts)
		}
		d.printed(id, "1 2 3 4")
		if stored := d.Events(sdk.EventFilter{Job: id.Target(), Types: []events.Type{events.TypeJobCheckpointed}}); len(stored) != 3 {
			t.Errorf("the log has %d checkpoints", len(stored))
		}
	})
	p.Verify()
}
