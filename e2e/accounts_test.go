package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

// sharedHost is a server, an agent that is root, and Unix accounts that exist only in their mount namespaces.
type sharedHost struct {
	*pool.Pool
	t *testing.T
	// etc has the host's passwd, group and nsswitch.conf, and each account's home.
	etc   string
	agent *pool.Agent
}

const localAccounts = "passwd: files\ngroup: files\nhosts: files\n"

func newSharedHost(t *testing.T) sharedHost {
	t.Helper()
	need.Root(t)
	need.Program(t, "unshare")
	need.Program(t, "setpriv")
	h := sharedHost{t: t, etc: pool.Dir(t)}
	passwd, group := "root:x:0:0::/root:/bin/sh\ndaemon:x:1:1::/:/bin/false\n", "root:x:0:\nlab:x:42000:alice\n"
	for i, name := range []string{"alice", "bob", "service"} {
		id, home := 41001+i, filepath.Join(h.etc, name)
		passwd, group = passwd+fmt.Sprintf("%s:x:%d:%[2]d::%s:/bin/sh\n", name, id, home), group+fmt.Sprintf("%s:x:%d:\n", name, id)
		pool.Must(0, os.Mkdir(home, 0o700)).Or(t)
		pool.Must(0, os.Chown(home, id, id)).Or(t)
	}
	for name, text := range map[string]string{"passwd": passwd + "alias:x:41003:41003::/:/bin/sh\n", "group": group, "nsswitch.conf": localAccounts} {
		pool.WriteFile(t, h.etc, name, text)
	}
	pool.WriteFile(t, h.etc, "as", `#!/bin/sh
exec unshare --mount sh -ec 'for f in passwd group nsswitch.conf; do mount --bind `+h.etc+`/$f /etc/$f; done
exec setpriv --reuid "$0" --regid "$0" --init-groups "$@"' "$@"`)
	roostAs := func(name string) string {
		return pool.WriteFile(t, h.etc, "roost-"+name, fmt.Sprintf("#!/bin/sh\nexec %s/as %s %s \"$@\"", h.etc, name, pool.Binary()))
	}
	h.Pool = pool.ServeBinary(t, roostAs("service"), "--socket", h.etc+"/roost.sock")
	h.Binary = roostAs("root")
	h.agent = h.Agent("node", "--cpus", "4")
	h.Binary = pool.Binary()
	return h
}

// shell runs a script in an account's home, with roost on its PATH and the pool's socket.
func (h sharedHost) shell(account, script string) (output string, ok bool) {
	cmd := exec.CommandContext(h.Context(), h.etc+"/as", account, "sh", "-c", `cd "$HOME"; roost() { `+pool.Binary()+` "$@"; }; `+script)
	cmd.Env = pool.Environ("ROOST_URL=unix://"+h.etc+"/roost.sock", "HOME="+filepath.Join(h.etc, account))
	text, err := cmd.CombinedOutput()
	return string(text), err == nil
}

func (h sharedHost) must(account, script string) string {
	h.t.Helper()
	output, ok := h.shell(account, script)
	if !ok {
		h.t.Fatalf("%s: %s failed:\n%s", account, script, output)
	}
	return output
}

func TestAccountsOnOneHostCannotReachEachOthersAnything(t *testing.T) {
	t.Parallel()
	h := newSharedHost(t)
	gate, where := pool.NewGate(t), filepath.Join(h.Dir, "where")
	home := filepath.Join(h.etc, "alice")
	pool.WriteFile(t, h.Dir, "work", "#!/bin/sh\ncat input >result; cat input; echo $$ $PWD $(id -G) >"+where+"; "+gate.Wait())
	job := strings.TrimSpace(h.must("alice", `echo alices-secret >input; roost submit --terse - <<END
executable = `+h.Dir+`/work
environment = KEY=alices-secret
should_transfer_files = yes
transfer_input_files = input
api_access = true
queue
END`))
	pool.Eventually(t, "alice's job to run", func() bool { return len(pool.Lines(where)) > 0 })
	found := strings.Fields(pool.Lines(where)[0])
	pid, scratch := found[0], found[1]
	if groups := strings.Join(found[2:], " "); groups != "41001 42000" {
		t.Errorf("alice's job has the groups %s", groups)
	}
	look := pool.WriteFile(t, h.Dir, "look", fmt.Sprintf(`#!/bin/sh
exec 2>/dev/null
see() { grep -rqa alices-secret "$2" && echo $1; }
see home %s; see scratch %s; see environment /proc/%s/environ; see stdout /proc/%[3]s/fd/1
kill -0 %[3]s && echo process
touch %[2]s/planted && rm %[2]s/planted && echo writes
see agent %s; see server %s; cat %[5]s/admin.token
true`, home, scratch, pid, h.agent.Data, h.Data))
	if got := h.must("alice", "roost run --scratch -- "+look); !strings.HasPrefix(got, "home\nscratch\nenvironment\nstdout\nprocess\nwrites\n") {
		t.Fatalf("alice's own job finds only:\n%s", got)
	}
	for how, got := range map[string]string{
		"bob's shell":                    h.must("bob", look),
		"bob's job":                      h.must("bob", "roost run --scratch -- "+look),
		"an admin's job":                 h.MustRun("run", "--scratch", "--", look),
		"a job of an owner who has none": h.MustRun("run", "--scratch", "--token", h.NewToken("carol", events.RoleUser), "--", look),
		"a job named for the server":     h.MustRun("run", "--scratch", "--token", h.NewToken("alias", events.RoleUser), "--", look),
	} {
		if got != "" {
			t.Errorf("%s reaches:\n%s", how, got)
		}
	}
	for _, attempt := range []string{
		"logs " + job, "rm " + job, "hold " + job, "edit " + job + " executable=/bin/true", "backup -", "audit export",
		"run --set input=" + home + "/input -- cat", "run --set transfer_input_files=" + home + "/input -- cat input",
		"run --set output=" + home + "/input -- true", "run -C " + home + " -- cat input",
	} {
		if output, ok := h.shell("bob", "roost "+attempt); ok || strings.Contains(output, "alices-secret") {
			t.Errorf("bob's roost %s:\n%s", attempt, output)
		}
	}
	gate.Open()
	if got := h.must("alice", "roost wait "+job+" >/dev/null; cat input result; stat -c %U result"); got != "alices-secret\nalices-secret\nalice\n" {
		t.Errorf("alice has:\n%s", got)
	}
	seen, _ := h.shell("bob", "roost history --json; roost events --json; roost logs "+job+"; roost fetch "+job+" --to copy; cat copy/*")
	if !strings.Contains(seen, "job.completed") || strings.Contains(seen, "alices-secret") {
		t.Errorf("bob sees:\n%s", seen)
	}
	h.Verify()
}

func TestNobodyElseReachesWhatAGangHasOnItsHost(t *testing.T) {
	t.Parallel()
	h := newSharedHost(t)
	for _, owner := range []events.UserName{"alice", "carol"} { // The second is a guest.
		gate, facts := pool.NewGate(t), filepath.Join(h.Dir, string(owner))
		// The job tries each thing itself, to show that the attempts can succeed.
		look := pool.WriteFile(t, h.Dir, "look-"+string(owner), `#!/bin/sh
exec 2>/dev/null
. `+facts+`
cat $scratch/input >/dev/null && echo scratch
cat $ad >/dev/null && echo job ad
cat $machine >/dev/null && echo machine ad
kill -0 $pid && echo process
grep -qa ROOST_TOKEN /proc/$pid/environ && echo token
$rsh -n gang-node1 true && echo launcher
grep -rla a-secret `+h.agent.Data+` | grep -v "^$scratch"
true`)
		work := pool.WriteFile(t, h.Dir, "work-"+string(owner), `#!/bin/sh
[ $_CONDOR_PROCNO = 0 ] || exec sleep 1000
cat input
echo "scratch=$PWD ad=$_CONDOR_JOB_AD machine=$_CONDOR_MACHINE_AD pid=$$ rsh=$ROOST_RSH
export ROOST_LAUNCHER_SOCKET=$ROOST_LAUNCHER_SOCKET ROOST_LAUNCHER_RUN=$ROOST_LAUNCHER_RUN" >`+facts+`
`+look+` >`+facts+`.part; mv `+facts+`.part `+facts+`.own; `+gate.Wait())
		pool.WriteFile(t, h.Dir, "input", strings.Repeat("a-secret\n", 4000))
		// From another domain, an input of that size goes through the host's cache.
		submit := pool.Spawn(t, append(h.Env(), "ROOST_FILESYSTEM_DOMAIN=far"), "submit", "--token", h.NewToken(owner, events.RoleUser), pool.WriteFile(t, h.Dir, "gang.sub",
			"universe = parallel\nmachine_count = 2\napi_access = true\nshould_transfer_files = yes\ntransfer_input_files = input\nexecutable = "+work+"\ninitialdir = "+h.Dir+"\nqueue\n"))
		if submit.Wait(t) != 0 {
			t.Fatal(submit.Output())
		}
		pool.Eventually(t, "the gang to run", func() bool { return len(pool.Lines(facts+".own")) > 0 })
		if got := strings.Join(pool.Lines(facts+".own"), ", "); !strings.HasPrefix(got, "scratch, job ad, machine ad, process, token, launcher") {
			t.Fatalf("%s's own job finds only: %s", owner, got)
		}
		if got := string(pool.Must(exec.CommandContext(h.Context(), look).Output()).Or(t)); !strings.Contains(got, "/cache/") {
			t.Fatalf("root finds no input in the cache:\n%s", got)
		}
		for how, got := range map[string]string{
			"bob's shell":         h.must("bob", look),
			"bob's job":           h.must("bob", "roost run --scratch -- "+look),
			"another guest's job": h.MustRun("run", "--scratch", "--token", h.NewToken("dave", events.RoleUser), "--", look),
		} {
			if got != "" {
				t.Errorf("of %s's, %s reaches:\n%s", owner, how, got)
			}
		}
		gate.Open()
	}
}

func TestAUsersOwnAgentGetsNoLocalJobOfAnother(t *testing.T) {
	t.Parallel()
	h := newSharedHost(t)
	h.Binary = pool.WriteFile(t, h.etc, "roost-bob", fmt.Sprintf("#!/bin/sh\nexec %s/as bob %s \"$@\"", h.etc, pool.Binary()))
	h.Agent("desktop", "--cpus", "0")
	h.Binary = pool.Binary()
	if got := pool.Must(h.Admin.Host(h.Context(), "desktop")).Or(t).Account; got != "bob" {
		t.Errorf("the agent says that its account is %q", got)
	}
	for owner, want := range map[string]string{"alice": "alice node\n", "bob": "bob desktop\n"} {
		if got := h.must(owner, `roost run --set universe=local -- sh -c 'echo $(id -un) $ROOST_HOST'`); got != want {
			t.Errorf("%s's local job printed %q", owner, got)
		}
	}
}

func TestAJobWaitsWhileANameServiceIsDown(t *testing.T) {
	t.Parallel()
	h := newSharedHost(t)
	pool.WriteFile(t, h.etc, "nsswitch.conf", "passwd: files ldap\ngroup: files\n")
	spec := pool.Shell("id -u")
	spec.Owner = "dora"
	id := h.Submit(spec)
	pool.Eventually(t, "why to name the fault", func() bool { return strings.Contains(h.MustRun("why", id.String()), "the name service ldap") })
	if got := h.must("bob", "roost run -- id -un"); got != "bob\n" {
		t.Errorf("meanwhile a local account's job printed %q", got)
	}
	pool.WriteFile(t, h.etc, "passwd", string(pool.Must(os.ReadFile(h.etc+"/passwd")).Or(t))+"dora:x:41009:41009::/:/bin/sh\n")
	pool.WriteFile(t, h.etc, "nsswitch.conf", localAccounts)
	if h.AwaitState(id, events.Completed); h.Stdout(id) != "41009\n" {
		t.Errorf("the job ran as %s", h.Stdout(id))
	}
}
