package supervisor

import (
	"bufio"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"go.uber.org/goleak"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

func TestMain(m *testing.M) {
	Main()
	goleak.VerifyTestMain(m)
}

// daemon leaves its session, its parent and its environment, and then prints its pid.
const daemon = `(setsid env -i /bin/sh -c 'echo $$; exec sleep 300' &)`

func options(t testing.TB) Options {
	dir := t.TempDir()
	return Options{Identity: dir, LockFile: filepath.Join(dir, "lock"), Scratch: filepath.Join(dir, "scratch"), Logger: slog.New(slog.DiscardHandler)}
}

func open(t testing.TB, o Options) *Client {
	t.Helper()
	c, _, err := Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	c.Renew(Now().Add(time.Hour))
	return c
}

// eachIsolation runs a test without cgroups, and with whatever the host has.
func eachIsolation(t *testing.T, test func(*testing.T, *Client)) {
	t.Helper()
	t.Parallel()
	for name, without := range map[string]bool{"tree": true, "cgroups": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := options(t)
			o.NoCgroups = without
			test(t, open(t, o))
		})
	}
}

// script is a shell that a test talks to.
type script struct {
	*Family
	t      *testing.T
	input  *os.File
	output *bufio.Reader
}

func shell(text string) Command {
	return Command{Path: "/bin/sh", Args: []string{"sh", "-c", text}, Env: []string{"PATH=/usr/bin:/bin"}}
}

func pipe(t *testing.T) (read, write *os.File) {
	t.Helper()
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = read.Close(), write.Close() })
	return read, write
}

func start(t *testing.T, c *Client, text string, limits Limits, lingers bool) *script {
	t.Helper()
	stdin, input := pipe(t)
	output, stdout := pipe(t)
	f, err := c.Start(&Launch{Command: shell(text), Limits: limits, Lingers: lingers, Memo: []byte(text)}, stdin, stdout, stdout)
	if err := errors.Join(err, stdout.Close()); err != nil {
		t.Fatal(err)
	}
	return &script{f, t, input, bufio.NewReader(output)}
}

func (s *script) pid() int {
	s.t.Helper()
	line, _ := s.output.ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		s.t.Fatalf("the script printed %q", line)
	}
	return pid
}

func (s *script) wantGone(fate Fate, pids ...int) {
	s.t.Helper()
	select {
	case <-s.Gone():
	case <-time.After(30 * time.Second):
		s.t.Fatal("the family lives on")
	}
	if s.Fate() != fate {
		s.t.Errorf("fate %d, want %d", s.Fate(), fate)
	}
	for _, pid := range pids {
		if alive(pid) {
			s.t.Errorf("process %d outlived its family", pid)
		}
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	giveUp := make(chan struct{})
	defer time.AfterFunc(30*time.Second, func() { close(giveUp) }).Stop()
	if !await(giveUp, condition) {
		t.Fatal("never saw that " + what)
	}
}

func TestReportsExitsAndSignals(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		for text, want := range map[string]events.Exit{"true": {}, "exit 7": {Code: 7}, "kill -USR1 $$": {Signal: 10}, "kill -INT $$": {Signal: 2}} {
			s := start(t, c, text, Limits{}, false)
			if got, err := s.First().Wait(); got != want || err != nil {
				t.Errorf("%s: got %v, %v", text, got, err)
			}
			s.wantGone(Finished)
		}
		f, _ := c.Start(&Launch{Command: Command{Path: "/no/such", Args: []string{"x"}}, Lingers: true})
		if _, err := f.First().Wait(); !errors.Is(err, syscall.ENOENT) {
			t.Errorf("got %v", err)
		}
		<-f.Gone()
	})
}

func TestProcessGetsOnlyItsOwnDescriptors(t *testing.T) {
	t.Parallel()
	s := start(t, open(t, options(t)), "echo $$; read x", Limits{}, false)
	if got := inspect(s.pid(), procfs.Proc.FileDescriptors); !slices.Equal(got, []uintptr{0, 1, 2}) {
		t.Errorf("descriptors %v", got)
	}
}

func TestDaemonDiesWithItsOwnJobAlone(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		first, second := start(t, c, daemon+"; read x", Limits{}, false), start(t, c, daemon+"; read x", Limits{}, false)
		firstDaemon, secondDaemon := first.pid(), second.pid()
		_ = first.input.Close()
		first.wantGone(Finished, firstDaemon)
		if !alive(secondDaemon) {
			t.Error("another job's daemon died")
		}
		second.Kill()
		second.wantGone(Finished, secondDaemon)
	})
}

func TestFamilyThatKeepsForkingDies(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		s := start(t, c, `export hop='setsid sh -c "$hop" &'; sh -c "$hop"; echo $$; read x`, Limits{}, false)
		s.pid()
		s.Kill()
		s.wantGone(Finished)
		// The pipe ends only when nobody holds it.
		if rest, _ := s.output.ReadString(0); rest != "" {
			t.Errorf("it printed %q", rest)
		}
	})
}

func TestLingeringFamilyTakesMoreProcesses(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		s := start(t, c, daemon, Limits{}, true)
		pid := s.pid()
		<-s.First().Done()
		s.Call(t.Context(), &Call{Name: "a", Start: new(shell("trap 'exit 3' USR1; echo up; while :; do sleep 1; done 2>&-"))})
		if first := s.Call(t.Context(), &Call{Name: "a", Output: 1}); string(first.Stdout) != "up\n" || !alive(pid) {
			t.Errorf("it answered %+v, or the daemon died with the first process", first)
		}
		s.Stop(syscall.SIGUSR1)
		if last := s.Call(t.Context(), &Call{Name: "a", Output: 2}); last.Exit.Code != 3 {
			t.Errorf("got %+v", last)
		}
		s.wantGone(Finished, pid)
		if late := s.Call(t.Context(), &Call{Name: "b", Start: new(shell("true"))}); late.Error != ErrKilled.Error() {
			t.Errorf("a process joined a family that is gone: %+v", late)
		}
	})
}

func TestSignalAllReachesDaemons(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		s := start(t, c, daemon+"; read x", Limits{}, false)
		pid := s.pid()
		stopped := func() bool { return statOf(pid).State == "T" }
		s.SignalAll(syscall.SIGSTOP)
		eventually(t, "the daemon stopped", stopped)
		s.SignalAll(syscall.SIGCONT)
		eventually(t, "the daemon went on", func() bool { return !stopped() })
	})
}

func TestMemoryOfAllProcessesCounts(t *testing.T) {
	need.Program(t, "tail")
	eachIsolation(t, func(t *testing.T, c *Client) {
		// Each holds 20 MB, and one of them is a daemon.
		const hog = `sh -c '(head -c 20000000 /dev/zero; sleep 300) | tail'`
		s := start(t, c, "(setsid "+hog+" &); "+hog, Limits{Memory: 30}, false)
		s.wantGone(OverMemory)
		if peak := s.Usage().PeakMemory; peak < 30 || peak > 60 {
			t.Errorf("peak %d MiB", peak)
		}
	})
}

func TestUsageIsTheJobsOwn(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		s := start(t, c, "(setsid sh -c 'while :; do :; done' &); read x", Limits{Memory: 5}, false)
		eventually(t, "the daemon's time counted", func() bool { return s.Usage().UserCPU >= 0.05 })
		_ = s.input.Close()
		s.wantGone(Finished)
		if usage := s.Usage(); usage.UserCPU < 0.04 || usage.PeakMemory < 1 || usage.PeakMemory > 5 {
			t.Errorf("usage %+v", usage)
		}
	})
}

func TestLeaseEndsJobs(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		s := start(t, c, daemon+"; read x", Limits{}, false)
		pid := s.pid()
		// Past the client, as if the agent hung with 50 ms of its lease left.
		c.link.send(&request{Verb: verbRenew, Deadline: Now().Add(50 * time.Millisecond)})
		s.wantGone(LeaseExpired, pid)
		late := start(t, c, "echo started", Limits{}, false)
		late.wantGone(LeaseExpired)
		if text, _ := late.output.ReadString(0); text != "" {
			t.Error("a job started after the lease")
		}
	})
}

func TestLeaseEndsJobsOfAStoppedSupervisor(t *testing.T) {
	t.Parallel()
	c := open(t, options(t))
	s := start(t, c, daemon+"; read x", Limits{}, false)
	pid := s.pid()
	_ = c.link.process.Signal(syscall.SIGSTOP)
	if !await(t.Context().Done(), func() bool { return statOf(c.link.process.Pid).State == "T" }) {
		t.Fatal("the supervisor does not stop")
	}
	c.Renew(Now().Add(-leaseSlack))
	s.wantGone(Abandoned, pid)
}

func TestJobsDieWithTheSupervisor(t *testing.T) {
	eachIsolation(t, func(t *testing.T, c *Client) {
		s := start(t, c, daemon+"; read x", Limits{}, false)
		pid := s.pid()
		_ = c.link.process.Kill()
		s.wantGone(Abandoned, pid)
		if exit, err := start(t, c, "exit 4", Limits{}, false).First().Wait(); exit.Code != 4 {
			t.Errorf("the next job: %v, %v", exit, err)
		}
	})
}

func TestOpenKillsWhatAnEarlierSessionLeft(t *testing.T) {
	t.Parallel()
	earlier, other := options(t), options(t)
	earlier.NoCgroups = true
	left := start(t, open(t, earlier), daemon+"; read x", Limits{}, false).pid()
	innocent := start(t, open(t, other), daemon+"; read x", Limits{}, false).pid()
	earlier.LockFile += "2" // as if the earlier supervisor were dead
	c, _, err := Open(t.Context(), earlier)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if alive(left) || !alive(innocent) {
		t.Errorf("alive: the earlier session's %v, another agent's %v", alive(left), alive(innocent))
	}
}

func BenchmarkStart(b *testing.B) {
	for name, without := range map[string]bool{"tree": true, "cgroups": false} {
		b.Run(name, func(b *testing.B) {
			o := options(b)
			o.NoCgroups = without
			c := open(b, o)
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					f, _ := c.Start(&Launch{Command: Command{Path: "/bin/true", Args: []string{"true"}}, Limits: Limits{1, 128}}, os.Stdin, os.Stdout, os.Stderr)
					<-f.Gone()
					f.Forget()
				}
			})
		})
	}
}
