package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

const (
	ctrlC  = "\x03"
	prompt = `[$#] (?:\x1b\[6n)?$`
)

// terminal runs a command line of the lab's on a pty.
func (l lab) terminal(line string) *pool.Terminal {
	l.t.Helper()
	env := []string{"ROOST_URL=" + l.URL, "ROOST_TOKEN=" + l.token, "PATH=" + l.bin + ":" + filepath.Dir(l.Binary) + ":/usr/bin:/bin"}
	return pool.SpawnOnTerminal(l.t, l.Dir, env, "sh", "-c", "exec "+line)
}

func (l lab) in(t *testing.T) lab {
	l.t, l.Pool = t, l.For(t)
	return l
}

// identify returns the job and the process id of a terminal's shell.
func identify(t *testing.T, shell *pool.Terminal) (events.JobID, int) {
	t.Helper()
	shell.Expect(prompt)
	shell.Type("echo job $ROOST_JOB_ID pid $$\r")
	found := shell.Expect(`job (\d+\.\d+) pid (\d+)\r`)
	return pool.Must(events.ParseTarget(found[0])).Or(t).JobID(), pool.Must(strconv.Atoi(found[1])).Or(t)
}

func awaitDeath(t *testing.T, pid int) {
	t.Helper()
	pool.Eventually(t, "the shell to be gone", func() bool { return !pool.Alive(pid) })
}

func removalOf(p *pool.Pool, id events.JobID) string {
	return p.Await(sdk.EventFilter{Job: id.Target(), Types: []events.Type{events.TypeJobRemoved}}, nil).Data.(*events.JobRemoved).Reason
}

// The hosts and the commands go through nginx, with the manual's config.
func TestATerminalSessionAcrossTwoHosts(t *testing.T) {
	t.Parallel()
	alice := newLab(t, behindNginx(t)).as("alice")
	first := alice.terminal("roost run --tty --nodes 2 --env COLOUR=green")
	id, _ := identify(t, first)
	hosts := alice.Job(id).Hosts
	if hosts[0] == hosts[1] {
		t.Fatalf("both nodes are on %s", hosts[0])
	}
	second := alice.terminal("roost shell " + id.String() + " --node 1")
	identify(t, second)

	for node, shell := range []*pool.Terminal{first, second} {
		shell.Type("echo $ROOST_HOST $COLOUR $TERM $(stty size </dev/tty)\r")
		shell.Expect(string(hosts[node]) + " green vt100 24 80\r")
		shell.Type(`sh -c 'trap "stty size" WINCH; echo waiting$ROOST_NODE; while :; do sleep 0.05; done'` + "\r")
		shell.Expect(fmt.Sprint("waiting", node))
		shell.Resize(50, 132)
		shell.Expect("50 132\r")
		shell.Type(ctrlC)
		shell.Expect(prompt)
		shell.Type("echo status $?\r")
		shell.Expect("status 130\r")
	}
	// A process in the background holds the terminal, and the last output is more than that can hold.
	second.Type("sleep 600 & seq 20000; exit 5\r")
	second.Expect(`\n20000\r`)
	if code := second.Wait(t); code != 5 || second.Raw() || alice.Job(id).State != events.Running {
		t.Errorf("roost shell exited with %d, raw is %v, and the job is %s", code, second.Raw(), alice.Job(id).State)
	}

	third := alice.terminal("condor_ssh_to_job " + id.String() + ".1")
	_, pid := identify(t, third)
	first.Type("exit 7\r")
	if code := first.Wait(t); code != 7 || first.Raw() || *alice.Job(id).ExitCode != 7 {
		t.Errorf("roost run exited with %d, and raw is %v", code, first.Raw())
	}
	if third.Wait(t) == 0 || pool.Alive(pid) {
		t.Error("a shell outlived its job")
	}

	var entries []string
	for _, e := range alice.Events(sdk.EventFilter{Types: []events.Type{events.TypeJobEntered}}) {
		entered := e.Data.(*events.JobEntered)
		entries = append(entries, fmt.Sprint(e.Actor, " ", entered.Entry, " ", entered.Node))
	}
	if want := []string{"alice attach 0", "alice shell 1", "alice shell 1"}; !slices.Equal(entries, want) {
		t.Errorf("the log has %q, want %q", entries, want)
	}
	alice.Verify()
}

func TestInteractiveWork(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus=16", "--memory=4096")
	admin := newLab(t, p)
	alice, bob, roost := admin.as("alice"), admin.as("bob"), p.Binary+" "
	running := func(l lab, script string) string {
		id := strings.TrimSpace(l.must(roost + "run --detach --scratch -- sh -c '" + script + "; exec sleep 600'"))
		l.must(roost + "shell --wait " + id + " -- sh -c 'until [ -e up ]; do sleep 0.02; done'")
		return id
	}
	run := func(name string, test func(*testing.T, lab)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, alice.in(t))
		})
	}

	run("bytes pass as they are", func(_ *testing.T, l lab) {
		l.must("head -c 5000000 /dev/urandom >data")
		l.must(roost + "run --stdin -- cat <data | cmp - data")
		l.expect("yes | "+roost+"run --stdin -- head -1", "y\n")
		l.expect("echo 'echo is-$((6*7))' | "+roost+"run --tty | grep -c is-42", "1\n")
		id := running(l, "touch up")
		l.must(roost + "shell " + id + " -- cat /dev/stdin <data | cmp - data")
		l.expect(roost+"shell "+id+` -- sh -c 'echo "$1"; echo err >&2; exit 3' - 'a  $b' 2>err; echo $? $(cat err)`, "a  $b\n3 err\n")
		l.expect(roost+"shell "+id+" -- no-such-program 2>/dev/null; echo $?", "127\n")
		l.expect(roost+"shell "+id+" -- sh -c 'kill -USR1 $$'; echo $?", "138\n")
		l.expect(roost+"shell "+id+" -- yes | head -1", "y\n")
		l.expect("condor_ssh_to_job "+id+" ls -d up '|' tr a-z A-Z", "UP\n")
	})
	run("tail", func(t *testing.T, l lab) {
		id := running(l, "echo out; echo err >&2; mkdir d; seq 1000 >d/f; mkfifo pipe; touch up")
		l.expect("condor_tail -maxbytes 9 "+id+" d/f", "out\n999\n1000\n")
		l.expect("condor_tail -stderr "+id, "err\n")
		l.expect("condor_tail -no-stdout "+id+" d/f | wc -c", "1024\n")
		for path, want := range map[string]string{"none": "no file none", "pipe": "not a regular file", "../x": "not a file within", "/etc/passwd": "not a file within"} {
			l.refused("condor_tail -no-stdout "+id+" "+path, want)
		}
		follower := l.terminal("condor_tail -f -no-stdout " + id + " d/f")
		follower.Expect("1000")
		l.must("condor_ssh_to_job " + id + " 'echo more >>d/f'")
		follower.Expect("more")
		if l.must("condor_rm " + id); follower.Wait(t) != 0 {
			t.Error("condor_tail -f failed at the job's end")
		}
	})
	run("only the owner and admins", func(t *testing.T, l lab) {
		id := running(l, "touch up")
		bob.in(t).refused(roost+"shell "+id+" -- true", "belongs to alice")
		bob.in(t).refused("condor_tail -no-stdout "+id+" up", "belongs to alice")
		admin.in(t).expect(roost+"shell "+id+" -- id -u", l.must(roost+"run -- id -u"))
		admin.in(t).must("condor_tail -no-stdout " + id + " up")
		l.match(roost+"events "+id, `(?s)alice .*a shell was opened.*a shell was opened.*a file of its directory`)
		held := strings.TrimSpace(l.must(roost + "run --detach --set hold=true -- true"))
		l.refused(roost+"shell "+held, "is held, not running")
		l.refused(roost+"shell "+id+" --node 1", "has no node 1")

		token := pool.Must(l.Admin.CreateToken(l.Context(), api.TokenRequest{Name: "alice", Role: events.RoleUser})).Or(t)
		l.token = token.Token
		shell := l.terminal("roost shell " + id)
		identify(t, shell)
		l.MustRun("token", "revoke", string(token.ID))
		if shell.Expect("revoked"); shell.Wait(t) != 125 {
			t.Error("the shell of a revoked token did not fail")
		}
	})
	run("a lost client frees its job", func(t *testing.T, l lab) {
		killed, closed := l.terminal("roost run --tty"), l.terminal("roost run --tty")
		for signal, shell := range map[syscall.Signal]*pool.Terminal{syscall.SIGKILL: killed, syscall.SIGHUP: closed} {
			id, pid := identify(t, shell)
			shell.Signal(signal)
			if reason := removalOf(l.Pool, id); signal == syscall.SIGKILL && !strings.Contains(reason, "its client was lost") {
				t.Errorf("it was removed as %q", reason)
			}
			awaitDeath(t, pid)
		}
	})
	run("a removal ends the session", func(t *testing.T, l lab) {
		shell := l.terminal("roost run --tty")
		id, _ := identify(t, shell)
		l.expect(roost+"logs "+id.String(), "")
		l.must(roost + "rm " + id.String())
		if shell.Expect("was removed"); shell.Wait(t) != 125 || shell.Raw() {
			t.Error("the command did not give the terminal back and fail")
		}
		held := l.terminal("roost run --stdin -- sh -c 'echo job $ROOST_JOB_ID; cat'")
		l.must(roost + "hold " + held.Expect(`job (\S+)\r`)[0])
		if held.Expect("was held"); held.Wait(t) != 125 {
			t.Error("a job that has used some of its input could run again")
		}
		l.refused(roost+"run --tty -- no-such-program", "cannot find no-such-program")
		l.refused(roost+"run --stdin --set max_retries=1 -- cat", "only once")
	})
	run("input that breaks off is not an end", func(t *testing.T, l lab) {
		result := filepath.Join(pool.Dir(t), "result")
		spec := pool.Shell("cat; echo whole >" + result)
		spec.Interactive = events.InteractStdin
		id, broken := l.Submit(spec), errors.New("the disk failed")
		input, feed := io.Pipe()
		attached := make(chan error, 1)
		go func() {
			_, err := l.Admin.Attach(context.WithoutCancel(t.Context()), id, sdk.Streams{Stdin: io.MultiReader(input, iotest.ErrReader(broken))})
			attached <- err
		}()
		pool.Must(feed.Write([]byte("half"))).Or(t)
		pool.Eventually(t, "the job to read", func() bool { return l.Stdout(id) == "half" })
		if _, err := l.Admin.Attach(l.Context(), id, sdk.Streams{}); !errors.Is(err, sdk.ErrConflict) {
			t.Errorf("a second client gets %v", err)
		}
		if _ = feed.Close(); !errors.Is(<-attached, broken) {
			t.Error("Attach hid the failure of its input")
		}
		if removalOf(l.Pool, id); pool.Lines(result) != nil {
			t.Error("the job took half of its input for the whole")
		}
	})
	run("condor_submit -interactive", func(t *testing.T, l lab) {
		l.write("program", "#!/bin/sh\necho the program ran\n")
		l.write("input", "the input\n")
		l.write("job.sub", "executable = program\narguments = x\noutput = out\nrequest_cpus = 2\nmax_retries = 3\nshould_transfer_files = yes\n"+
			"transfer_input_files = input\ntransfer_output_files = never\nqueue 5\n")
		shell := l.terminal("condor_submit -i job.sub")
		shell.Expect(`1 job\(s\) submitted`)
		id, _ := identify(t, shell)
		l.expect("condor_q "+id.Cluster.Target().String()+" -af InteractiveJob RequestCpus", "true 2\n")
		shell.Type("./program; cat input; echo made >made; exit 4\r")
		if shell.Expect("the program ran\r\nthe input\r"); shell.Wait(t) != 4 {
			t.Error("condor_submit did not exit as the shell did")
		}
		l.expect("cat made", "made\n")
		l.match("echo 'echo $OMP_NUM_THREADS cpus' | condor_submit -interactive request_cpus=3", `\n3 cpus\n$`)
	})
}

func TestASessionOutlastsAServerButNotItsAgent(t *testing.T) {
	t.Parallel()
	nats := existingNATS(t)
	p := pool.Serve(t, nats...)
	agent, other := p.Agent("node", "--cpus=2"), pool.Serve(t, append(nats, "--services=gateway", "--name=other")...)
	// The client's gateway is not the agent's.
	shell := pool.SpawnOnTerminal(t, p.Dir, []string{"ROOST_URL=" + other.URL + "," + p.URL, "ROOST_TOKEN=" + p.Token}, p.Binary, "run", "--tty")
	id, pid := identify(t, shell)
	gate := pool.NewGate(t)
	shell.Type("seq 50000; " + gate.Wait() + "; seq 50001 100000\r")
	shell.Expect("1\r\n2\r\n")
	other.Server.Kill(t)
	shell.Expect("\n50000\r")
	p.Server.Stop(t)
	gate.Open()
	shell.Type("echo typed $((6*7))\r")
	p.Restart()
	shell.Expect("typed 42\r")
	var want strings.Builder
	for n := 2; n <= 100000; n++ {
		fmt.Fprintf(&want, "%d\r\n", n)
	}
	// The echo of the typed line may be anywhere among the numbers.
	if got := strings.Replace(shell.Output(), "echo typed $((6*7))\r\n", "", 1); !strings.Contains(got, want.String()) {
		t.Error("output was lost or repeated")
	}

	agent.Kill(t)
	agent.Restart()
	// The agent and the client both learn that the session is over, and either may be first to say so.
	reason := removalOf(p, id)
	if shell.Wait(t) != 125 || !strings.Contains(reason, "agent restarted") && !strings.Contains(reason, "gave it up") {
		t.Errorf("the job was removed as %q", reason)
	}
	awaitDeath(t, pid)
	p.Verify()
}

func TestAHostCanForbidShells(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus=2", pool.Config(t, "ENABLE_SSH_TO_JOB = False"))
	id := p.Submit(pool.Shell("sleep 600"))
	for want, args := range map[string][]string{
		"ENABLE_SSH_TO_JOB is false": {"shell", "--wait", id.String(), "--", "true"},
		"run interactive jobs":       {"run", "--tty"},
	} {
		if out := p.Run(args...); out.Code != 125 || !strings.Contains(out.Stderr, want) {
			t.Errorf("roost %s: %+v", args, out)
		}
	}
}
