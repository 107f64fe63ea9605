package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// domains is a pool whose hosts do not share the submitter's files. They are
// all on this machine, so jobs prove by where they run that files travelled.
type domains struct {
	*pool.Pool
	tb     testing.TB
	config string
}

func newDomains(tb testing.TB) domains {
	tb.Helper()
	flag := pool.Config(tb)
	return domains{pool.Serve(tb, flag), tb, strings.TrimPrefix(flag, "--config=")}
}

func (d domains) in(tb testing.TB) domains { return domains{d.For(tb), tb, d.config} }

func (d domains) reconfigure(lines ...string) {
	d.tb.Helper()
	pool.WriteFile(d.tb, filepath.Dir(d.config), filepath.Base(d.config), strings.Join(lines, "\n"))
	d.Server.Signal(syscall.SIGHUP)
}

func (d domains) host(name events.HostName, domain string, cpus int) *pool.Agent {
	d.tb.Helper()
	return d.Agent(name, "--cpus", fmt.Sprint(cpus), "--memory", "4096", pool.Config(d.tb, "FILESYSTEM_DOMAIN = "+domain))
}

// dir makes a submit directory with files, which any account may change.
func (d domains) dir(files map[string]string) string {
	d.tb.Helper()
	dir := pool.Dir(d.tb)
	for name, text := range files {
		if parent := filepath.Join(dir, filepath.Dir(name)); os.MkdirAll(parent, 0o777) != nil || os.Chmod(parent, 0o777) != nil {
			d.tb.Fatal("cannot make ", parent)
		}
		pool.WriteFile(d.tb, dir, name, text)
	}
	return dir
}

// submit runs roost submit in the domain "home", and returns the first job and what was said.
func (d domains) submit(dir, description string) (events.JobID, string) {
	d.tb.Helper()
	file := pool.WriteFile(d.tb, pool.Dir(d.tb), "job.sub", "initialdir = "+dir+"\n"+strings.ReplaceAll(description, "DIR", dir))
	submit := pool.Spawn(d.tb, append(d.Env(), "ROOST_FILESYSTEM_DOMAIN=home"), "submit", "--terse", file)
	if submit.Wait(d.tb) != 0 {
		d.tb.Fatal(submit.Output())
	}
	words := strings.Fields(submit.Output())
	return pool.Must(events.ParseTarget(words[len(words)-1])).Or(d.tb).JobID(), submit.Output()
}

// raw queues a script over the API, with nothing uploaded.
func (d domains) raw(dir, script string, change func(*api.JobSpec)) events.JobID {
	d.tb.Helper()
	spec := pool.Shell(script)
	spec.InitialDir, spec.FilesystemDomain = dir, "home"
	change(&spec)
	return d.Submit(spec)
}

func (d domains) settled(id events.JobID) (job api.Job) {
	d.tb.Helper()
	pool.Eventually(d.tb, "the job to end", func() bool {
		job = d.Job(id)
		return job.State.Finished() || job.State == events.Held
	})
	return job
}

func (d domains) succeeds(id events.JobID) api.Job {
	d.tb.Helper()
	job := d.settled(id)
	if job.ExitCode == nil || *job.ExitCode != 0 || job.State != events.Completed {
		d.tb.Fatalf("job %s is %s: %s\n%+v", id, job.State, job.HoldReason, d.Run("logs", "--stderr", id.String()))
	}
	return job
}

func (d domains) isHeld(id events.JobID, code events.HoldCode, reason string) {
	d.tb.Helper()
	if job := d.settled(id); job.HoldCode != code || !strings.Contains(job.HoldReason, reason) {
		d.tb.Fatalf("job %s is %s with %d %q, want %d %q", id, job.State, job.HoldCode, job.HoldReason, code, reason)
	}
}

// has fails unless a directory has just the files of these sets.
func (d domains) has(dir string, sets ...map[string]string) {
	d.tb.Helper()
	want, got := map[string]string{}, map[string]string{}
	for _, set := range sets {
		maps.Copy(want, set)
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			got[name] = string(pool.Must(os.ReadFile(filepath.Join(dir, name))).Or(d.tb))
		}
		return err
	})
	if !maps.Equal(got, want) {
		d.tb.Errorf("the directory has\n%q, want\n%q", got, want)
	}
}

func (d domains) stored(content string) bool {
	d.tb.Helper()
	status, _ := d.HTTP(d.Token, http.MethodGet, "/v1/files/"+string(events.DigestOf([]byte(content))), "")
	return status == http.StatusOK
}

type files = map[string]string

func TestFilesTravelToAnotherDomainAndBack(t *testing.T) {
	t.Parallel()
	p := newDomains(t)
	p.host("desk", "home", 0)
	p.host("far", "away", 4)

	t.Run("every kind of file", func(t *testing.T) {
		d := p.in(t)
		given := files{
			"bin/work.sh": "#!/bin/sh\ntest \"$PWD\" = \"$_CONDOR_SCRATCH_DIR\" || exit 1\nexport LC_ALL=C\nfind . -mindepth 1 | sort | xargs; cat; stat -c %a tree/deep/a\n" +
				"echo oops >&2; echo more >> log; echo new > made; chmod 750 made; : > 'caf\351 100%'; mkdir sub; echo x > sub/ignored; echo r > far.txt",
			"in": "typed\n", "tree/deep/a": "a", "loose/b": "b", "data/c": "c", "log": "old\n", "logs/keep": "",
		}
		dir := d.dir(given)
		pool.Must(0, os.Chmod(dir+"/tree/deep/a", 0o604)).Or(t)
		pool.Must(0, os.Chmod(dir+"/bin/work.sh", 0o644)).Or(t)
		pool.Must(0, os.Symlink("deep/a", dir+"/tree/link")).Or(t)
		elsewhere := pool.Dir(t)
		id, _ := d.submit(dir, "executable = DIR/bin/work.sh\ninput = in\noutput = logs/out\nerror = err\ntransfer_input_files = tree, loose/, data/c, log\n"+
			`transfer_output_remaps = "far.txt = `+elsewhere+"/new/r.txt\"\nqueue")
		job := d.succeeds(id)
		printed := "./.job.ad ./.machine.ad ./b ./c ./in ./log ./tree ./tree/deep ./tree/deep/a ./tree/link ./work.sh\ntyped\n604\n"
		d.has(dir, given, files{"logs/out": printed, "err": "oops\n", "log": "old\nmore\n", "made": "new\n", "caf\351 100%": ""})
		d.has(elsewhere, files{"new/r.txt": "r\n"})
		if mode := pool.Must(os.Stat(dir + "/made")).Or(t).Mode(); mode != 0o750 || job.Inputs == "" || !job.Artifacts[0].Delivered || d.Stdout(id) != printed {
			t.Errorf("mode %v, inputs %q, artifacts %+v, stdout %q", mode, job.Inputs, job.Artifacts, d.Stdout(id))
		}
	})

	t.Run("listed outputs, and one file for both streams", func(t *testing.T) {
		d := p.in(t)
		dir := d.dir(nil)
		id, _ := d.submit(dir, "shell = mkdir -p d/e f g; echo 1 >d/e/x; echo 2 >f/y; echo 3 >g/z; echo 4 >other; echo a; echo b >&2; echo c\n"+
			"transfer_output_files = d, f/, g/z\noutput = both\nerror = both\nqueue")
		d.succeeds(id)
		d.has(dir, files{"d/e/x": "1\n", "y": "2\n", "z": "3\n", "both": "a\nb\nc\n"})
	})

	t.Run("each job has its own files, as they were at submission", func(t *testing.T) {
		d := p.in(t)
		dir := d.dir(files{"in/0": "zero", "in/1": "one"})
		id, _ := d.submit(dir, "shell = cat in/* > out\ntransfer_input_files = in/$(Process)\npreserve_relative_paths = true\nrequirements = false\n"+
			"transfer_output_remaps = \"out = out.$(Process)\"\nqueue 2")
		pool.Must(0, os.RemoveAll(dir+"/in")).Or(t)
		d.MustRun("edit", id.Cluster.Target().String(), "requirements=true")
		d.succeeds(id)
		d.succeeds(events.JobID{Cluster: id.Cluster, Proc: 1})
		d.has(dir, files{"out.0": "zero", "out.1": "one"})
	})

	t.Run("a long list of inputs is cut into batches", func(t *testing.T) {
		d := p.in(t)
		const jobs = 1100
		given := files{}
		for i := range jobs {
			given[fmt.Sprint("in.", i)] = ""
		}
		dir := d.dir(given)
		first, _ := d.submit(dir, fmt.Sprint("shell = ls\ntransfer_input_files = in.$(Process)\nrequirements = false\nqueue ", jobs))
		for name := range given {
			pool.Must(0, os.Remove(dir+"/"+name)).Or(t)
		}
		all := pool.Must(sdk.Collect(d.Admin.Jobs(d.Context(), sdk.JobFilter{Cluster: first.Cluster}))).Or(t)
		cut := slices.IndexFunc(all, func(job api.Job) bool { return job.Inputs != all[0].Inputs })
		if len(all) != jobs || cut < 0 {
			t.Fatalf("%d jobs, whose inputs change at %d", len(all), cut)
		}
		for _, proc := range []int{cut - 1, cut, jobs - 1} {
			d.MustRun("edit", all[proc].ID.String(), "requirements=true")
			if d.succeeds(all[proc].ID); d.Stdout(all[proc].ID) != fmt.Sprintf("in.%d\n", proc) {
				t.Errorf("job %d saw %q", proc, d.Stdout(all[proc].ID))
			}
		}
	})

	t.Run("an agent reads what was not uploaded", func(t *testing.T) {
		d := p.in(t)
		given := files{"run": "#!/bin/sh\ntest ! -e unlisted && cat set/0 > out", "set/0": "zero", "unlisted": ""}
		dir := d.dir(given)
		d.succeeds(d.raw(dir, "", func(s *api.JobSpec) { s.Executable, s.TransferInputFiles = "run", []string{"set"} }))
		d.has(dir, given, files{"out": "zero"})
		d.isHeld(d.raw(dir, "true", func(s *api.JobSpec) { s.TransferInputFiles = []string{"gone.$(Process)"} }),
			events.HoldInputTransfer, "cannot read "+dir+"/gone.0: no such file or directory (on desk)")
		d.isHeld(d.raw(dir, "true", func(s *api.JobSpec) { s.FilesystemDomain, s.Input = "nowhere", "run" }),
			events.HoldInputTransfer, "no agent in the filesystem domain nowhere")
	})

	t.Run("jobs without files run anywhere", func(t *testing.T) {
		d := p.in(t)
		if got, want := d.MustRun("run", "--", "/bin/hostname"), pool.Must(os.Hostname()).Or(t)+"\n"; got != want {
			t.Errorf("printed %q, want %q", got, want)
		}
		d.succeeds(d.Submit(pool.Shell("true")))
	})

	t.Run("a failed output holds the job and loses nothing", func(t *testing.T) {
		d := p.in(t)
		dir, saved := d.dir(files{"taken/x": ""}), pool.Dir(t)
		id := d.raw(dir, "echo 1 > a; echo 2 > reslut", func(s *api.JobSpec) { s.TransferOutputFiles = []string{"result", "a"} })
		d.isHeld(id, events.HoldOutputTransfer, "cannot read result: no such file")
		blocked := d.raw(dir, "echo 3 > taken; echo 4 > z", func(*api.JobSpec) {})
		d.isHeld(blocked, events.HoldOutputTransfer, "cannot write "+dir+"/taken")
		d.has(dir, files{"taken/x": "", "a": "1\n", "z": "4\n"})
		d.MustRun("fetch", id.String(), blocked.String(), "--to", saved)
		d.has(saved, files{"a": "1\n", "reslut": "2\n", "taken": "3\n", "z": "4\n"})
	})

	t.Run("symlinks lead nowhere else", func(t *testing.T) {
		d := p.in(t)
		dir, outside := d.dir(files{"tree/x": ""}), d.dir(files{"mine": "untouched"})
		for name, to := range (files{"tree/out": outside + "/mine", "sub": outside, "plain": outside + "/mine"}) {
			pool.Must(0, os.Symlink(to, dir+"/"+name)).Or(t)
		}
		const escapes = "leads outside its directory"
		d.isHeld(d.raw(dir, "true", func(s *api.JobSpec) { s.TransferInputFiles = []string{"tree"} }), events.HoldInputTransfer, escapes)
		d.isHeld(d.raw(dir, "ln -s "+outside+" d", func(s *api.JobSpec) { s.TransferOutputFiles = []string{"d/mine"} }), events.HoldOutputTransfer, escapes)
		d.isHeld(d.raw(dir, "mkdir sub; echo x > sub/mine", func(s *api.JobSpec) { s.TransferOutputFiles = []string{"sub"} }), events.HoldOutputTransfer, escapes)
		d.succeeds(d.raw(dir, "echo x > plain; ln -s "+outside+"/mine link; mkfifo pipe", func(*api.JobSpec) {}))
		d.has(dir, files{"tree/x": "", "plain": "x\n"})
		d.has(outside, files{"mine": "untouched"})
		if status, body := d.HTTP(d.Token, http.MethodPost, "/v1/jobs", `{"executable":"/bin/true","transfer_output_files":["../x"]}`); status != http.StatusBadRequest {
			t.Errorf("an output above the job's directory: %d %s", status, body)
		}
	})

	t.Run("the submitter's side has the owner's rights", func(t *testing.T) {
		need.Root(t)
		d := p.in(t)
		dir := d.dir(files{"private": "root's"})
		pool.Must(0, os.Chmod(dir+"/private", 0o600)).Or(t)
		d.isHeld(d.raw(dir, "true", func(s *api.JobSpec) { s.Owner, s.Input = "daemon", "private" }), events.HoldInputTransfer, "permission denied (on desk, as a guest (daemon is a system account))")
		pool.Must(0, os.Chmod(dir, 0o755)).Or(t)
		id := d.raw(dir, "echo x > out", func(s *api.JobSpec) { s.Owner = "daemon" })
		d.isHeld(id, events.HoldOutputTransfer, "permission denied (on desk, as a guest (daemon is a system account))")
		if out := d.Run("fetch", id.String()); out.Code == 0 || !strings.Contains(out.Stderr, "belongs to daemon") {
			t.Errorf("an admin's fetch to another's paths: %+v", out)
		}
		d.has(dir, files{"private": "root's"})
	})
	p.Verify()
}

func TestFilesAtHomeAreUsedInPlaceUnlessTheJobNeedsCopies(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 2)
	other := d.dir(files{"b": "b"})
	for description, want := range map[string]files{
		"transfer_input_files = a":                                         {"out": "a in place\n"},
		"transfer_input_files = a\nshould_transfer_files = yes":            {"out": "a copied\n"},
		"transfer_input_files = a, " + other + "/b":                        {"out": "ab copied\n"},
		"transfer_input_files = a\ntransfer_output_remaps = \"out = new\"": {"new": "a copied\n"},
	} {
		dir := d.dir(files{"a": "a"})
		id, _ := d.submit(dir, "shell = (cat [ab]; test $PWD = DIR && echo ' in place' || echo ' copied') > out\n"+description+"\nqueue")
		if job := d.succeeds(id); job.Inputs != "" {
			t.Errorf("%s: inputs were uploaded", description)
		}
		d.has(dir, files{"a": "a"}, want)
	}
}

func TestFetchCacheAndCollection(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	far := d.host("far", "away", 2)
	input := strings.Repeat("too large to come with its list\n", 2000)
	given := files{"in": input}
	dir := d.dir(given)
	const description = "shell = cat in > out; echo printed; echo spoilt > in\ntransfer_input_files = in\ntransfer_output_files = out\noutput = log\n"
	id, said := d.submit(dir, description+"queue")
	if job := d.succeeds(id); job.Artifacts[0].Delivered || !strings.Contains(said, "roost fetch 1") {
		t.Errorf("artifacts %+v; submit said %q", job.Artifacts, said)
	}
	d.has(dir, given)
	d.MustRun("fetch", "1")
	d.has(dir, given, files{"out": input, "log": "printed\n"})

	// The next job reads the cached copy, which the first could not change.
	cached := pool.Must(filepath.Glob(far.Data + "/cache/*")).Or(t)
	if len(cached) != 1 || !bytes.Equal(pool.Must(os.ReadFile(cached[0])).Or(t), []byte(input)) {
		t.Fatalf("the cache has %q", cached)
	}
	first := pool.Must(os.Open(cached[0])).Or(t)
	defer first.Close()
	for _, damaged := range []bool{false, true} {
		if damaged {
			pool.WriteFile(t, filepath.Dir(cached[0]), filepath.Base(cached[0]), strings.ToUpper(input))
		}
		id, _ = d.submit(dir, "shell = cat in\ntransfer_input_files = in\nqueue")
		d.succeeds(id)
		if reused := os.SameFile(pool.Must(first.Stat()).Or(t), pool.Must(os.Stat(cached[0])).Or(t)); reused == damaged || d.Stdout(id) != input {
			t.Errorf("damaged %v: reused %v, and the job read %.40q", damaged, reused, d.Stdout(id))
		}
	}

	run := pool.Spawn(t, append(d.Env(), "ROOST_FILESYSTEM_DOMAIN=home"), "run", "--set", "initialdir="+dir, "--", pool.WriteFile(t, pool.Dir(t), "own", "#!/bin/sh\necho made > new"))
	if run.Wait(t) != 0 || !strings.Contains(run.Output(), "roost fetch 4.0") {
		t.Errorf("roost run said %q", run.Output())
	}

	// Once their time is up, only the files of live jobs and undelivered results stay.
	waiting, _ := d.submit(d.dir(files{"in": "still needed"}), description+"hold = true\nqueue")
	done, _ := d.submit(d.dir(files{"in": "used up"}), "shell = echo unfetched > out\ntransfer_input_files = in\nqueue")
	d.succeeds(done)
	d.reconfigure("FILE_KEEP_UNUSED = 0.2")
	pool.Eventually(t, "the input to be collected", func() bool { return !d.stored("used up") })
	if !d.stored("still needed") || !d.stored("unfetched\n") || !d.stored("printed\n") {
		t.Error("a file was collected too soon")
	}
	d.MustRun("rm", waiting.String())
	d.reconfigure("FILE_KEEP_UNUSED = 0.2", "FILE_KEEP_RESULTS = 0.2")
	pool.Eventually(t, "the rest to be collected", func() bool {
		return !d.stored("still needed")
	})
	saved := pool.Dir(t)
	d.MustRun("fetch", done.String(), "--to", saved)
	d.has(saved, files{"out": "unfetched\n"})
}

func TestHostReadsOnlyTheInputsOfItsRuns(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	d.host("far", "away", 1)
	gate, dir := pool.NewGate(t), d.dir(files{"in/a": "given", "other": "not given"})
	id := d.raw(dir, gate.Wait(), func(s *api.JobSpec) { s.TransferInputFiles = []string{"in"} })
	d.AwaitState(id, events.Running)
	run := d.Await(sdk.EventFilter{Types: []events.Type{events.TypeSlotMatched}}, nil).Seq
	stored := pool.Must(d.Admin.Upload(d.Context(), "", strings.NewReader("stored"), 6)).Or(t)
	input := func(host, source, path string) string {
		return fmt.Sprintf("/v1/hosts/%s/runs/%d/input?%s", host, run, url.Values{"source": {dir + source}, "path": {path}}.Encode())
	}
	expect := func(host events.UserName, path string, want int) {
		t.Helper()
		if status, body := d.HTTP(d.NewToken(host, events.RoleAgent), http.MethodGet, path, ""); status != want {
			t.Errorf("%s asks for %s: %d %s, want %d", host, path, status, body, want)
		}
	}
	expect("far", input("far", "/in", "a"), http.StatusOK)
	expect("far", input("far", "/other", "."), http.StatusForbidden)
	expect("far", input("far", "/in", "../other"), http.StatusConflict)
	expect("far", "/v1/files/"+string(stored.Digest)+"?owner="+string(d.Job(id).Owner), http.StatusForbidden)
	for owner, want := range map[events.UserName]int{d.Job(id).Owner: http.StatusNoContent, "another": http.StatusForbidden} {
		parcel := fmt.Sprintf(`{"owner":%q,"enclosed":[{"content":"eA=="}]}`, owner)
		if status, body := d.HTTP(d.NewToken("far", events.RoleAgent), http.MethodPost, "/v1/hosts/far/files", parcel); status != want {
			t.Errorf("far stores a file of %s: %d %s, want %d", owner, status, body, want)
		}
	}
	expect("desk", input("desk", "/in", "a"), http.StatusForbidden)
	expect("desk", input("far", "/in", "a"), http.StatusForbidden)
	gate.Open()
	d.succeeds(id)
	expect("far", input("far", "/in", "a"), http.StatusForbidden)
}

func TestGangAcrossDomainsReturnsEveryNodesFiles(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 1)
	d.host("far", "away", 2)
	given := files{"all": "all ", "part.0": "0", "part.1": "1", "part.2": "2"}
	dir := d.dir(given)
	id, _ := d.submit(dir, "universe = parallel\nmachine_count = 3\n+ParallelShutdownPolicy = \"WAIT_FOR_ALL\"\ntransfer_input_files = all, part.$(Node)\noutput = out\n"+
		"shell = cat all part.* > sum; echo same > same; : > own.$ROOST_NODE; test $ROOST_NODE = 1 || echo node $ROOST_NODE\nqueue")
	d.succeeds(id)
	want := files{
		"sum": "all 0", "sum.node1": "all 1", "sum.node2": "all 2", "same": "same\n", "own.0": "", "own.1": "", "own.2": "",
		"out": "node 0\n", "out.node2": "node 2\n",
	}
	d.has(dir, given, want)
	copied := pool.Dir(t)
	d.MustRun("fetch", id.String(), "--to", copied)
	d.has(copied, want)
	d.Verify()
}

func TestOutputsWaitForAServerThatRestarts(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	far := d.host("far", "away", 1)
	gate, dir := pool.NewGate(t), d.dir(nil)
	id := d.raw(dir, "echo started; "+gate.Wait()+"; echo result > out", func(*api.JobSpec) {})
	pool.Eventually(t, "the job to start", func() bool { return d.Stdout(id) != "" })
	d.Server.Kill(t)
	gate.Open()
	pool.Eventually(t, "the host to try", func() bool { return strings.Contains(far.Output(), "cannot transfer") })
	d.Restart()
	if job := d.succeeds(id); job.Attempts != 1 {
		t.Errorf("it ran %d times", job.Attempts)
	}
	d.has(dir, files{"out": "result\n"})
}
