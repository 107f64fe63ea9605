package supervisor

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Machines without a vfork of the supervisor's own take the second way.
func TestBothWaysToFork(t *testing.T) {
	t.Parallel()
	for name, fork := range map[string]func(*plan, *cgroup) (int, error){"usual": (*plan).start, "copy": (*plan).startCopy} {
		run := func(c Command) (string, syscall.Errno) {
			output, stdout := pipe(t)
			fd := int(stdout.Fd())
			p, err := newPlan(&c, []int{fd, fd, fd}, unix.Rlimit{Cur: 77, Max: 99}, brandOf(t.Name()).mark(1))
			if err != nil {
				t.Fatal(err)
			}
			pid, err := fork(p, nil)
			if err := errors.Join(err, stdout.Close()); err != nil {
				t.Fatal(err)
			}
			text, _ := io.ReadAll(output)
			_, _ = unix.Wait4(pid, nil, 0, nil)
			return string(text), p.failure()
		}
		c := shell("pwd; umask; ulimit -n; grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -f2")
		c.Dir, c.Umask = "/usr", Umask{Set: true, Bits: 0o27}
		if text, errno := run(c); text != "/usr\n0027\n77\n0000000000000000\n0000000000000000\n" || errno != 0 {
			t.Errorf("%s: it printed %q, with error %d", name, text, errno)
		}
		if _, errno := run(Command{Path: "/etc/passwd"}); errno != syscall.EACCES {
			t.Errorf("%s: got %v", name, errno)
		}
	}
}

func TestJobGetsTheAgentsFirstLimitOnOpenFiles(t *testing.T) {
	t.Parallel()
	const variable = "ROOST_TEST_OPEN_FILES"
	if os.Getenv(variable) == "" {
		again := exec.Command("sh", "-c", `ulimit -Sn 300 && exec "$0" -test.run "^$1$"`, os.Args[0], t.Name())
		again.Env = append(os.Environ(), variable+"=1")
		if out, err := again.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	} else if got := start(t, open(t, options(t)), "ulimit -n", Limits{}, false).pid(); got != 300 {
		t.Errorf("it may open %d files", got)
	}
}
