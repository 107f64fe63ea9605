package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// TestCommands gives each script a pool with one host, "a", which it finds as a
// user would: by the default data directory.
func TestCommands(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/cli",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "capture": capture},
		Setup: func(env *testscript.Env) error {
			tb, _ := env.T().(testing.TB)
			p := pool.Up(tb, "--name", "a", "--cpus", "4", "--memory", "4096")
			env.Setenv("ROOST_DATA", p.Data)
			env.Setenv("PATH", filepath.Dir(pool.Binary())+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
	})
}

// exits is "exits STATUS COMMAND…".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// capture is "capture VARIABLE PATTERN". It takes the pattern's group from stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func TestRunShowsOutputLiveAndInterruptRemovesTheJob(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	run := pool.Spawn(t, p.Env(), "run", "sh", "-c", "echo started; exec sleep 600")
	pool.Eventually(t, "the job's output", func() bool { return strings.Contains(run.Output(), "started\n") })
	run.Signal(syscall.SIGINT)
	if code := run.Wait(t); code != 130 {
		t.Errorf("exit status %d, want 130", code)
	}
	if job := p.Job(events.JobID{Cluster: 1}); job.State != events.Removed {
		t.Errorf("the job is %s", job.State)
	}
}

func TestWaitTellsOfAHoldAndWaitsOn(t *testing.T) {
	t.Parallel()
	p, gate := pool.Up(t), pool.NewGate(t)
	id := p.Submit(pool.Shell(gate.Wait()))
	wait := pool.Spawn(t, p.Env(), "wait", id.String())
	p.AwaitState(id, events.Running)
	p.MustRun("hold", "1", "--reason", "lunch")
	pool.Eventually(t, "word of the hold", func() bool { return strings.Contains(wait.Output(), "1.0 is held: lunch") })
	gate.Open()
	p.MustRun("release", "1")
	if code := wait.Wait(t); code != 0 {
		t.Errorf("exit status %d", code)
	}
}

func TestUpEndsWhenNoJobCanGoOn(t *testing.T) {
	t.Parallel()
	dir := pool.Dir(t)
	file := pool.WriteFile(t, dir, "mixed.sub", `executable = /bin/true
queue 30
executable = /bin/false
queue
executable = /no/such/program
queue
request_cpus = 99
queue 2
`)
	up := pool.Spawn(t, nil, "up", "--data", filepath.Join(dir, "data"), "--listen", "127.0.0.1:0", "--name", "a", "--cpus", "4", "--exit-when-done", file)
	if code := up.Wait(t); code != 1 {
		t.Errorf("exit status %d, want 1", code)
	}
	for _, want := range []string{
		"1.0 started on a", "1.19 succeeded after", "1.30 failed with exit code 1", "1.31 held: ", "1.32 can never run",
		"34 jobs: 30 succeeded, 1 failed, 1 held, 2 can never run",
	} {
		if !strings.Contains(up.Output(), want) {
			t.Errorf("the output lacks %q", want)
		}
	}
	if strings.Contains(up.Output(), "1.25 ") {
		t.Error("the lines of a large cluster are not thinned")
	}
}

func TestEscapesInUsersTextDoNothing(t *testing.T) {
	t.Parallel()
	const text, shown = "x\x1b[2J\u009b\r\nforged", `x\x1b[2J\u009b\r\nforged`
	p := pool.Up(t, "--name", "a")
	p.Submit(api.JobSpec{Executable: "/bin/true", BatchName: text, Hold: true})
	p.AwaitState(p.Submit(api.JobSpec{Executable: "/" + text, Arguments: []string{text}}), events.Held)
	p.AwaitCluster(p.Submit(api.JobSpec{Executable: "/bin/true", BatchName: text}).Cluster)
	p.MustRun("drain", "a", "--reason", text)
	p.MustRun("release", "1", "--reason", text)
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeJobReleased}}, nil)
	for _, args := range [][]string{
		{"queue"}, {"queue", "--clusters"}, {"history"}, {"history", "1.0"}, {"history", "2.0"}, {"why", "2.0"}, {"events"},
		{"status"}, {"status", "--slots"}, {"logs", "2.0"}, {"wait", "2", "--fail-on-hold"}, {"submit", text},
	} {
		plain, asJSON := p.Run(args...), p.Run(append(args, "--json")...)
		if all := plain.Stdout + plain.Stderr; !strings.Contains(all, shown) {
			t.Errorf("roost %q does not show the text:\n%q", args, all)
		}
		if all := plain.Stdout + plain.Stderr + asJSON.Stdout + asJSON.Stderr; strings.ContainsAny(all, "\x1b\u009b\r") || strings.Contains(all, "\nforged") {
			t.Errorf("roost %q lets the text through:\n%q", args, all)
		}
	}
}

func TestQueueShowsABackoff(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus=1")
	spec := pool.Shell("false")
	spec.OnExitRemove = "ExitCode == 0"
	id := p.Submit(spec)
	pool.Eventually(t, "queue to show the wait", func() bool { return strings.Contains(p.MustRun("queue"), "keeps failing, and backs off for ") })
	p.MustRun("hold", id.String())
	if job := p.Job(id); !job.RetryAt.IsZero() {
		t.Errorf("a held job is to be tried again at %s", job.RetryAt)
	}
}

func TestHelpOnAnUnknownCommandFails(t *testing.T) {
	t.Parallel()
	for line, code := range map[string]int{"help": 0, "help audit verify": 0, "help why 1.0": 0, "help nope": 1, "help audit nope": 1} {
		help := pool.Spawn(t, nil, strings.Fields(line)...)
		if got := help.Wait(t); got != code || strings.Contains(help.Output(), `unknown command "nope"`) != (code != 0) {
			t.Errorf("roost %s exited with %d:\n%s", line, got, help.Output())
		}
	}
}
