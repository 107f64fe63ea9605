package submitfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func writeFiles(tb testing.TB, dir string, files map[string]string) {
	tb.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			tb.Fatal(err)
		}
	}
}

// example is a submit file and what it must give. In the text, " / " ends a
// line. An executable comes first, as line 1, and a plain queue statement last
// if the text has none.
type example struct {
	text  string
	files map[string]string
	opts  Options
	// jobs is a JSON list with some fields of each job, in which null is a field
	// left out and {DIR} the submit directory.
	jobs string
	// err and warnings are parts of the messages.
	err      string
	warnings []string
}

func (e example) parse(tb testing.TB) (*Submission, string, error) {
	tb.Helper()
	e.opts.Dir = tb.TempDir()
	writeFiles(tb, e.opts.Dir, e.files)
	text := "executable = /bin/sh\n" + strings.ReplaceAll(e.text, " / ", "\n")
	if !strings.Contains(strings.ToLower(text), "\nqueue") && e.opts.Queue == "" {
		text += "\nqueue"
	}
	s, err := Parse("job.sub", strings.NewReader(text), e.opts)
	return s, e.opts.Dir, err
}

func (e example) submission(tb testing.TB) *Submission {
	tb.Helper()
	s, _, err := e.parse(tb)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		// The name goes into that of the submit directory, so it has no macros.
		t.Run(fmt.Sprintf("%.70s", strings.ReplaceAll(e.text, "$", "")), e.check)
	}
}

func (e example) check(t *testing.T) {
	s, dir, err := e.parse(t)
	if e.err != "" {
		if _, typed := errors.AsType[*Error](err); !typed || !strings.Contains(err.Error(), e.err) {
			t.Fatalf("error = %v, want an *Error with %q", err, e.err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(s.Warnings, e.warnings, func(w Warning, part string) bool { return strings.Contains(w.String(), part) }) {
		t.Errorf("warnings = %q, want %q", s.Warnings, e.warnings)
	}
	var want []fields
	if err := json.Unmarshal([]byte(strings.ReplaceAll(cmp.Or(e.jobs, "[{}]"), "{DIR}", dir)), &want); err != nil {
		t.Fatal(err)
	}
	jobs := slices.Collect(s.DryRun())
	if len(jobs) != len(want) {
		t.Fatalf("%d jobs, want %d", len(jobs), len(want))
	}
	for i, job := range jobs {
		got := asFields(t, job)
		for name, value := range want[i] {
			if !reflect.DeepEqual(got[name], value) {
				t.Errorf("job %d: %s = %#v, want %#v", i, name, got[name], value)
			}
		}
	}
}

// withArguments is the jobs of an example that is about one list of words for each job.
func withArguments(lines ...string) string {
	jobs := []map[string][]string{}
	for _, line := range lines {
		jobs = append(jobs, map[string][]string{"arguments": strings.Split(line, "|")})
	}
	text, _ := json.Marshal(jobs)
	return string(text)
}

func TestOptions(t *testing.T) {
	check(t, []example{
		{text: "arguments = $(a) $(b) / b = file", opts: Options{Definitions: []string{"a=1", "b=2", "spare=3"}}, jobs: withArguments("1|file")},
		{text: "", opts: Options{Definitions: []string{"+Tag=7"}}, jobs: `[{"attributes":{"Tag":"7"}}]`},
		{text: "", opts: Options{Definitions: []string{"request_memroy=7"}}, warnings: []string{"command line:1: request_memroy"}},
		{text: "", opts: Options{Definitions: []string{"a=1", "nonsense"}}, err: `command line:2: cannot read "nonsense"`},
		{text: "arguments = a / queue / arguments = c / queue", opts: Options{Append: []string{"arguments = b"}}, jobs: withArguments("b", "c")},
		{text: "arguments = $(x)", opts: Options{Queue: "x in (a b)"}, jobs: withArguments("a", "b")},
		{text: "", opts: Options{Queue: "Queue 2", Append: []string{"arguments = b"}}, jobs: withArguments("b", "b")},
		{text: "queue", opts: Options{Queue: "2"}, err: "job.sub: the file has a queue statement"},
		{text: "arguments = $(Item) / queue from -", opts: Options{Stdin: strings.NewReader("a\nb\n")}, jobs: withArguments("a", "b")},
		{text: "queue from -", err: "job.sub:2: cannot read the items from -: the standard input is not available"},
		{text: "arguments = $ENV(A)", opts: Options{Environ: []string{"A=old", "A=new"}}, jobs: withArguments("new")},
	})
}

func TestParseFile(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{
		"sub/job.sub": "executable = run\narguments = $(SUBMIT_FILE)\nqueue",
		"run":         "",
		"idle.sub":    "executable = run\n",
	})
	s, err := ParseFile("sub/job.sub", Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Cluster.Common; got.Executable != dir+"/run" || got.InitialDir != dir || got.Arguments[0] != dir+"/sub/job.sub" {
		t.Errorf("paths do not start at the submit directory: %+v", got)
	}
	if _, err := ParseFile("none.sub", Options{Dir: dir}); !errors.Is(err, fs.ErrNotExist) || err.Error() != "none.sub: no such file or directory" {
		t.Errorf("a missing file gives %v", err)
	}
	if _, err := ParseFile("idle.sub", Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "idle.sub: there is no queue statement") {
		t.Errorf("a file without a queue statement gives %v", err)
	}
}

func TestErrorNamesTheIncludedLine(t *testing.T) {
	_, _, err := example{text: "include : site.sub", files: map[string]string{"site.sub": "\n\nrequest_memory = 2 GiG"}}.parse(t)
	got, _ := errors.AsType[*Error](err)
	if got == nil || got.File != "site.sub" || got.Line != 3 ||
		got.Error() != `site.sub:3: request_memory = 2 GiG: unknown unit "GiG"; use K, M, G or T` {
		t.Errorf("error = %v", err)
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	const clean = "executable = /bin/sh\narguments = $(a) \\\n  $(b)\nrequest_memory = 2gb\nshould_transfer_files = yes\n" +
		"queue a,b from (\nx 1\n)\nqueue a,b from 1\n"
	const rows = "y 2\nz, 3\n"
	parse := func(change func(string) string) *Submission {
		dir := t.TempDir()
		writeFiles(t, dir, map[string]string{"job.sub": change(clean), "1": change(rows)})
		s, err := ParseFile("job.sub", Options{Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		s.Cluster.Common.InitialDir = ""
		return s
	}
	want := parse(strings.Clone)
	for name, change := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"BOM":              func(text string) string { return "\uFEFF" + text },
		"tabs":             strings.NewReplacer(" ", "\t").Replace,
		"trailing blanks":  strings.NewReplacer("\n", " \t\n").Replace,
		"blank lines":      strings.NewReplacer("\\\n", "\\\n", "\n", "\n\n").Replace,
		"no final newline": strings.TrimSpace,
		"letter case":      strings.NewReplacer("queue a", "QUEUE A", "from", "From", "request_m", "Request_M", "gb", "GB", "yes", "YES", "(b", "(B").Replace,
	} {
		if got := parse(change); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

// These files have the shapes that the tools write.
func TestWorkflowTools(t *testing.T) {
	check(t, []example{
		{ // Nextflow reads standard error together with the job's id, so it must get no warning.
			text: "universe = vanilla / log = .command.log / getenv = true / request_cpus = 4 / machine_count = 1 / request_memory = 1.5 GB / " +
				"request_disk = 10 GB / periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 3600",
			jobs: `[{"request_cpus":4,"request_memory_mb":1536,"machine_count":null,"periodic_remove":"(RemoteWallClockTime - CumulativeSuspensionTime) > 3600"}]`,
		},
		{ // dask-jobqueue
			text: `MY.DaskWorkerName = "w--$F(MY.JobId)--" / RequestCpus = MY.Cores / RequestDisk = floor(MY.Bytes/1024) / ` +
				`MY.JobId = "$(ClusterId).$(ProcId)" / MY.Cores = 2 / MY.Bytes = 10240 / LogDirectory = . / Output = $(LogDirectory)/$F(MY.JobId).out / ` +
				`Stream_Output = True / Environment = "JOB_ID=$F(MY.JobId)" / Arguments = "-c 'python -m worker --name ""w 1"" --path ''a b'''" / Queue`,
			jobs: `[{"request_cpus":2,"request_disk_kb":10,"output":"./1.0.out","stream_output":true,"environment":{"JOB_ID":"1.0"},` +
				`"arguments":["-c","python -m worker --name \"w 1\" --path 'a b'"]}]`,
		},
		{ // Parsl
			text: `requirements = / +projectname = / transfer_input_files = / leave_in_queue = TRUE / when_to_transfer_output = ON_EXIT_OR_EVICT / ` +
				`environment = "JOBNAME='parsl.1'"`,
			jobs: `[{"requirements":null,"attributes":{"projectname":"undefined"},"leave_in_queue":"TRUE","environment":{"JOBNAME":"parsl.1"},` +
				`"when_to_transfer_output":"on_exit_or_evict"}]`,
		},
		{ // Cromwell
			text:  "Iwd=call / requirements= / request_memory=512.0 / request_disk=256000.0 / log_xml=true / request_cpus=1",
			files: map[string]string{"call/script": ""},
			jobs:  `[{"initial_dir":"{DIR}/call","request_memory_mb":512,"request_disk_kb":256000,"log_xml":true}]`,
		},
	})
}
