package execute

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestMain(m *testing.M) {
	supervisor.Main()
	goleak.VerifyTestMain(m)
}

func open(t *testing.T, allowRoot bool) *Runner {
	t.Helper()
	r, err := Open(t.Context(), Options{Agent: "id", Host: "a", DataDir: t.TempDir(), AllowRoot: allowRoot, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	r.Renew(supervisor.Now().Add(time.Hour))
	return r
}

func taskOf(owner events.UserName, spec events.JobSpec) *hostapi.Task {
	return &hostapi.Task{
		Job: events.JobID{Cluster: 12, Proc: 3}, Owner: owner, Spec: spec, Attempt: 1, Slot: 1,
		Resources: events.Resources{CPUs: 2, Memory: 128},
	}
}

func sh(script string) events.JobSpec {
	return events.JobSpec{Executable: "sh", Arguments: []string{"-c", script}}
}

// run returns the job's hold, if any, and the output that the pool would keep.
func run(t *testing.T, r *Runner, task *hostapi.Task) (fault *events.Hold, printed string) {
	t.Helper()
	j, err := r.Start(t.Context(), Run{Task: task, Prepared: len(task.Gang) > 0})
	if held, ok := errors.AsType[*HoldError](err); ok {
		return &held.Hold, ""
	} else if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	<-j.Exited()
	j.Kill()
	<-j.Gone()
	for _, stream := range hostapi.Streams() {
		if file, err := j.Output(stream); err == nil && stream.InPlace(&task.Spec) == "" {
			text, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<20))
			printed += string(text)
			_ = file.Close()
		}
	}
	return j.Result().Hold, printed
}

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	// A process that another test is forking would hold the file open, and its exec would fail.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s has %q (%v), want %q", path, got, err, want)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("AGENT_SECRET", "x")
	task := taskOf("alice", events.JobSpec{Executable: "env", Environment: map[string]string{"MKL_NUM_THREADS": "9", "ROOST_JOB_ID": "forged", "A": "b c"}})
	task.GPUIDs, task.SlotName = []string{"0", "2"}, "slot1_4@a"
	_, printed := run(t, open(t, false), task)
	for _, want := range []string{
		"A=b c", "ROOST_JOB_ID=12.3", "ROOST_CLUSTER=12", "ROOST_PROCESS=3", "ROOST_HOST=a", "ROOST_NODE=0", "ROOST_NODES=1",
		"_CONDOR_PROCNO=0", "_CONDOR_NPROCS=1", "OMP_NUM_THREADS=2", "MKL_NUM_THREADS=9", "CUDA_VISIBLE_DEVICES=0,2", "PATH=" + plainPath,
		"BATCH_SYSTEM=HTCondor", "OMP_THREAD_LIMIT=2", "_CONDOR_SLOT=slot1_4", "_CONDOR_AssignedGPUs=0,2",
	} {
		if !strings.Contains("\n"+printed, "\n"+want+"\n") {
			t.Errorf("no %s in:\n%s", want, printed)
		}
	}
	if strings.Contains(printed, "AGENT_SECRET") {
		t.Error("the job has the agent's environment")
	}
}

func TestScratchIsUsableAndThenGone(t *testing.T) {
	r := open(t, false)
	spec := sh(`test "$PWD" = "$_CONDOR_SCRATCH_DIR" && mkdir -p "$TMPDIR/a/b" && chmod 500 a && echo $PWD; echo to stderr >/dev/stderr`)
	spec.Output = "in-scratch"
	_, printed := run(t, r, taskOf("alice", spec))
	dir, rest, _ := strings.Cut(printed, "\n")
	if _, err := os.Stat(dir); !strings.HasPrefix(dir, r.scratch) || !errors.Is(err, os.ErrNotExist) || rest != "to stderr\n" {
		t.Errorf("printed %q, and the directory: %v", printed, err)
	}
	if _, printed := run(t, r, taskOf("alice", sh("true"))); printed != "" {
		t.Errorf("the next job has the output %q", printed)
	}
}

func TestFilesInPlace(t *testing.T) {
	r, dir := open(t, true), t.TempDir()
	write(t, dir+"/job", "#!/bin/sh\ncat; echo two >&2; echo three\n", 0o700)
	write(t, dir+"/in", "one\n", 0o600)
	write(t, dir+"/out", "an earlier attempt, which printed more\n", 0o600)
	for _, executable := range []string{"./job", "job", dir + "/job"} {
		fault, printed := run(t, r, taskOf("root", events.JobSpec{Executable: executable, InitialDir: dir, Input: "in", Output: "out", Error: dir + "/./out"}))
		if fault != nil || printed != "" {
			t.Errorf("%s: %v, %q", executable, fault, printed)
		}
		wantFile(t, dir+"/out", "one\ntwo\nthree\n")
	}
}

func TestGangSharesAFile(t *testing.T) {
	r, out := open(t, true), filepath.Join(t.TempDir(), "out")
	write(t, out, "old\n", 0o600)
	var tasks []*hostapi.Task
	for node := range 2 {
		task := taskOf("root", sh("echo $ROOST_NODE of $ROOST_NODES"))
		task.Spec.Output, task.Node, task.Gang = out, node, make([]hostapi.Node, 2)
		r.Prepare(t.Context(), task, nil)
		tasks = append(tasks, task)
	}
	run(t, r, tasks[1])
	run(t, r, tasks[0])
	wantFile(t, out, "1 of 2\n0 of 2\n")
}

func TestHolds(t *testing.T) {
	r, dir := open(t, true), t.TempDir()
	write(t, dir+"/plain", "#!/bin/sh\n", 0o600)
	write(t, dir+"/crlf", "#!/bin/sh\r\ntrue\r\n", 0o700)
	write(t, dir+"/bom", "\ufeff#!/bin/sh\n", 0o700)
	write(t, dir+"/bare", "true\n", 0o700)
	write(t, dir+"/foreign", "#!/no/python\n", 0o700)
	if err := syscall.Mkfifo(dir+"/fifo", 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		spec   events.JobSpec
		code   events.HoldCode
		errno  syscall.Errno
		reason string
	}{
		{events.JobSpec{Executable: "/no/such"}, events.HoldCannotStart, syscall.ENOENT, "cannot run /no/such on a: no such file or directory"},
		{events.JobSpec{Executable: "no-such"}, events.HoldCannotStart, syscall.ENOENT, "cannot find no-such in PATH"},
		{events.JobSpec{Executable: dir + "/plain"}, events.HoldCannotStart, syscall.EACCES, dir + "/plain on a as "},
		{events.JobSpec{Executable: dir + "/crlf"}, events.HoldCannotStart, syscall.ENOENT, "Windows line endings"},
		{events.JobSpec{Executable: dir + "/bom"}, events.HoldCannotStart, syscall.ENOEXEC, "byte order mark"},
		{events.JobSpec{Executable: dir + "/bare"}, events.HoldCannotStart, syscall.ENOEXEC, "#!/bin/sh"},
		{events.JobSpec{Executable: dir + "/foreign"}, events.HoldCannotStart, syscall.ENOENT, `"/no/python" is missing`},
		{events.JobSpec{Executable: "true", Arguments: []string{strings.Repeat("x", 1<<20)}}, events.HoldCannotStart, syscall.E2BIG, "too long"},
		{events.JobSpec{Executable: "true", InitialDir: "/no/dir"}, events.HoldInitialDir, syscall.ENOENT, "/no/dir"},
		{events.JobSpec{Executable: "true", InitialDir: dir + "/plain"}, events.HoldInitialDir, syscall.ENOTDIR, dir + "/plain"},
		{events.JobSpec{Executable: "true", Input: "/no/in"}, events.HoldCannotRead, syscall.ENOENT, "input file /no/in"},
		{events.JobSpec{Executable: "true", Input: dir}, events.HoldCannotRead, syscall.EISDIR, dir},
		{events.JobSpec{Executable: "true", Output: "/no/out"}, events.HoldCannotWrite, syscall.ENOENT, "output file /no/out"},
		{events.JobSpec{Executable: "true", Error: dir + "/fifo"}, events.HoldCannotWrite, syscall.ENXIO, "error file " + dir + "/fifo"},
	} {
		fault, _ := run(t, r, taskOf("root", test.spec))
		if fault == nil || fault.Code != test.code || fault.Subcode != int(test.errno) || !strings.Contains(fault.Reason, test.reason) {
			t.Errorf("got %+v, want %d, %d and %q", fault, test.code, test.errno, test.reason)
		}
	}
}

func TestOwnersWithoutAPersonsAccountGetAUIDOfTheirOwn(t *testing.T) {
	need.Root(t)
	one, another, owners := open(t, false), open(t, false), map[string]events.UserName{}
	for _, owner := range []events.UserName{"daemon", "nobody", "root", "1", "no-such-user", "nor-this-one"} {
		task := taskOf(owner, sh("echo $(id -u) $(id -G)"))
		_, printed := run(t, one, task)
		uid, groups, _ := strings.Cut(strings.TrimSpace(printed), " ")
		if _, err := user.LookupId(uid); err == nil || groups != uid || owners[uid] != "" {
			t.Errorf("a job of %s has the ids %s; others have %v", owner, printed, owners)
		}
		if _, elsewhere := run(t, another, task); elsewhere != printed {
			t.Errorf("%s is %s on one host, and %s on another", owner, printed, elsewhere)
		}
		owners[uid] = owner
	}
}

func TestFilesAreOpenedWithTheJobsRights(t *testing.T) {
	need.Root(t)
	r := open(t, false)
	secret := filepath.Join(r.scratch, "secret")
	write(t, secret, "root's", 0o660)
	for _, spec := range []events.JobSpec{{Input: secret}, {Output: secret}, {Error: secret + "2"}, {InitialDir: t.TempDir()}} {
		spec.Executable = "cat"
		task := taskOf("daemon", spec)
		r.Prepare(t.Context(), task, nil)
		if fault, _ := run(t, r, task); fault == nil || !strings.HasSuffix(fault.Reason, "as a guest (daemon is a system account): permission denied") {
			t.Errorf("%+v: %+v", spec, fault)
		}
	}
	if _, err := r.OpenOutput(t.Context(), "daemon", secret); !errors.Is(err, os.ErrPermission) {
		t.Errorf("reading it as output: %v", err)
	}
	wantFile(t, secret, "root's")
}

func TestOverMemoryInASlotOrAsALocalJob(t *testing.T) {
	r, task := open(t, false), taskOf("alice", sh("(head -c 40000000 /dev/zero; sleep 60) | tail >/dev/null"))
	task.Resources.Memory = 16
	for _, task.Slot = range []int{task.Slot, 0} {
		if fault, _ := run(t, r, task); fault == nil || fault.Code != events.HoldOverMemory || !strings.Contains(fault.Reason, "16 MiB, and its peak was") {
			t.Errorf("slot %d: got %+v", task.Slot, fault)
		}
	}
}

func TestHomeAndUser(t *testing.T) {
	need.Root(t)
	r := open(t, true)
	root, err := user.Lookup("root")
	if err != nil {
		t.Fatal(err)
	}
	for owner, want := range map[events.UserName]string{"root": "root root " + root.HomeDir, "daemon": "guest-daemon guest-daemon scratch"} {
		if _, printed := run(t, r, taskOf(owner, sh(`echo $USER $LOGNAME $HOME | sed "s|$TMPDIR|scratch|"`))); printed != want+"\n" {
			t.Errorf("a job of %s printed %q, want %q", owner, printed, want)
		}
	}
}

func TestJobsOwnThreadCountIsNotLimited(t *testing.T) {
	spec := sh("echo $OMP_NUM_THREADS:$OMP_THREAD_LIMIT")
	spec.Environment = map[string]string{"OMP_NUM_THREADS": "8"}
	if _, printed := run(t, open(t, false), taskOf("alice", spec)); printed != "8:\n" {
		t.Errorf("printed %q", printed)
	}
}

func TestJobFindsItsOwnAdAndNothingOfTheLastJob(t *testing.T) {
	r := open(t, false)
	for i, litter := range []string{"", "", "touch x", "mkdir d", "chmod 777 .", "rm -f .job.ad", "mv .job.ad a; echo stale >.job.ad", ""} {
		task := taskOf("alice", sh(`cat "$_CONDOR_JOB_AD"; ls -A; stat -c %a .; `+litter))
		task.Job.Proc, task.JobAd = i, "Note = "+strings.Repeat("1", 20-i)+"\n"
		if _, printed := run(t, r, task); printed != task.JobAd+".job.ad\n.machine.ad\n700\n" {
			t.Errorf("job %d printed %q", i, printed)
		}
	}
}
