package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// onNodeZero has the gang's other nodes exit at once.
const onNodeZero = "[ $ROOST_NODE = 0 ] || exit 0\n"

func twoHosts(t *testing.T) (*pool.Pool, map[events.HostName]*pool.Agent) {
	t.Helper()
	p := pool.Serve(t)
	return p, map[events.HostName]*pool.Agent{
		"ash": p.Agent("ash", "--cpus=3", "--memory=1024"), "birch": p.Agent("birch", "--cpus=3", "--memory=1024"),
	}
}

func awaitLine(t *testing.T, path string) string {
	t.Helper()
	pool.Eventually(t, "a line in "+path, func() bool { return len(pool.Lines(path)) > 0 })
	return pool.Lines(path)[0]
}

func TestLauncherActsAsRsh(t *testing.T) {
	t.Parallel()
	p, _ := twoHosts(t)
	id := p.Submit(gangOf(2, 2, pool.Shell(onNodeZero+`
		rsh() { $ROOST_RSH "$@" 2>&1; echo "status $?"; }
		head -c 3000000 /dev/urandom > noise
		$ROOST_RSH gang-node1 cat < noise | cmp - noise && echo "1 the same bytes"
		echo 2 $($ROOST_RSH gang-node1 'echo out; echo err > /dev/stderr; exit 3' 2>err; echo $?) $(cat err)
		echo 3 $(rsh gang-node1 'kill -9 $$')
		export ADDED=$(printf 'caf\351'); unset TEMP
		echo 4 $(rsh gang-node1 'echo $ROOST_NODE ${TEMP-unset}; printf $ADDED | od -An -tx1; [ "$PWD" = $TMPDIR ]')
		echo 5 $(echo unread | rsh -n $ROOST_HOST 'cat; echo $ROOST_NODE')
		echo 6 $(rsh gang-node2 true)
		echo 7 $(cat $ROOST_HOSTFILE)
		echo 8 $(yes | rsh gang-node1 head -1)
		$ROOST_RSH -n gang-node1 'trap "touch hung-up; exit" HUP PIPE; while :; do echo; sleep 0.02; done' | head -1 > /dev/null
		echo 9 $(rsh gang-node1 'until [ -e hung-up ]; do sleep 0.02; done')
		echo "z $PWD"`)))
	got := printedBy(t, p, id)
	want := []string{
		"1 the same bytes", "2 out 3 err", "3 status 137", "4 1 unset 63 61 66 e9 status 0", "5 0 status 0",
		`6 roost-rsh: "gang-node2" is not in this job's gang, whose nodes are gang-node0 to gang-node1 status 255`,
		"7 gang-node0 gang-node0 gang-node1 gang-node1", "8 y status 0", "9 status 0",
	}
	if !slices.Equal(got[:len(got)-1], want) {
		t.Errorf("the job printed\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	portal := filepath.Dir(strings.TrimPrefix(got[len(got)-1], "z "))
	if _, err := os.Lstat(portal); err == nil {
		t.Errorf("%s is left behind", portal)
	}
}

func TestLauncherOutlastsSilence(t *testing.T) {
	t.Parallel()
	p, agents := twoHosts(t)
	begin, end := pool.NewGate(t), pool.NewGate(t)
	id := p.Submit(gangOf(2, 2, pool.Shell(onNodeZero+"cd "+p.Dir+"; echo > ready; "+begin.Wait()+`; echo > calling
		(echo before; `+end.Wait()+`; echo after) | $ROOST_RSH gang-node1 'tee `+p.Dir+`/copy; exit 5'; echo status $?`)))
	awaitLine(t, filepath.Join(p.Dir, "ready"))
	other := agents[p.Job(id).Hosts[1]]
	other.Signal(syscall.SIGSTOP)
	begin.Open()
	awaitLine(t, filepath.Join(p.Dir, "calling"))
	other.Signal(syscall.SIGCONT)
	awaitLine(t, filepath.Join(p.Dir, "copy"))
	p.Server.Kill(t)
	end.Open()
	p.Restart()
	if got, want := printedBy(t, p, id), []string{"after", "before", "status 5"}; !slices.Equal(got, want) {
		t.Errorf("the job printed %q, want %q", got, want)
	}
}

func TestLaunchedProcessCountsInItsClaim(t *testing.T) {
	t.Parallel()
	p, _ := twoHosts(t)
	spec := gangOf(2, 2, pool.Shell(onNodeZero+`$ROOST_RSH gang-node1 'x=$(head -c 100000000 /dev/zero | tr "\0" x); sleep 600'`))
	spec.RequestMemory = 64
	id := p.Submit(spec)
	hosts := p.AwaitState(id, events.Running).Hosts
	if job := p.AwaitState(id, events.Held); !strings.Contains(job.HoldReason, "over its memory on "+string(hosts[1])) {
		t.Errorf("the job is held because %q, want for its memory on %s", job.HoldReason, hosts[1])
	}
}

func TestLauncherIsTheGangsAlone(t *testing.T) {
	t.Parallel()
	p, _ := twoHosts(t)
	gate := pool.NewGate(t)
	save := fmt.Sprintf("export -p > %s/env; echo $ROOST_LAUNCHER_RUN > %[1]s/run\n", p.Dir)
	use := fmt.Sprintf(`. %s/env; $ROOST_RSH gang-node1 echo ran 2>&1; echo $?`, p.Dir)
	id := p.Submit(gangOf(2, 2, pool.Shell(onNodeZero+save+gate.Wait()+"\n"+use)))
	run := awaitLine(t, filepath.Join(p.Dir, "run"))
	hosts := p.Job(id).Hosts

	// These have the gang's owner, account, host and whole environment.
	refused := []string{"255", "roost-rsh: only the gang's own job may use its launcher"}
	for _, spec := range []events.JobSpec{pool.Shell(use), gangOf(1, 1, pool.Shell(use))} {
		spec.Requirements = events.Expression(fmt.Sprintf("Machine == %q", hosts[0]))
		if got := printedBy(t, p, p.Submit(spec)); !slices.Equal(got, refused) {
			t.Errorf("another job got %q, want %q", got, refused)
		}
	}

	step := `{"run":` + run + `,"node":1,"step":{"id":"x","close":true}}`
	post := func(name events.HostName, role events.Role, host events.HostName, want int) {
		t.Helper()
		token := p.NewToken(events.UserName(name), role)
		if status, body := p.HTTP(token, http.MethodPost, "/v1/hosts/"+string(host)+"/launch", step); status != want {
			t.Errorf("the %s %s, for %s, got %d %s; want %d", role, name, host, status, body, want)
		}
	}
	post(hosts[0], events.RoleAgent, hosts[0], http.StatusOK)
	post(hosts[0], events.RoleUser, hosts[0], http.StatusForbidden)
	post(hosts[1], events.RoleAgent, hosts[0], http.StatusForbidden)
	post(hosts[1], events.RoleAgent, hosts[1], http.StatusForbidden)
	post("cedar", events.RoleAgent, "cedar", http.StatusForbidden)

	// The run of an attempt that is over gives no way into the next.
	p.MustRun("hold", id.String())
	p.MustRun("release", id.String())
	pool.Eventually(t, "the second attempt", func() bool { return awaitLine(t, filepath.Join(p.Dir, "run")) != run })
	post(hosts[0], events.RoleAgent, hosts[0], http.StatusForbidden)

	gate.Open()
	if got, want := printedBy(t, p, id), []string{"0", "ran"}; !slices.Equal(got, want) {
		t.Errorf("the gang itself got %q, want %q", got, want)
	}
}
