package submitfile

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		sweep + "queue 2 file,seed from [1:] rows",
		"executable=a\narguments = \"a 'b c' \"\"d\"\" $$([x + $(Process)])\"\nenvironment = A=1;B=$(Step)\nqueue 3 in (x y)\ngetenv=P*\nqueue",
		"universe = parallel\nshell = x $(Node)\nmachine_count = 2\nqueue\nrequest_cpus = MY.N * 2\n+N = 3\nqueue 2",
		"executable=a\nif defined x\ninclude : more\nelse\nx @=e\n1\n@e\nendif\noutput = $INT(Cluster,%04d)$CHOICE(Row,a,b)\nqueue f matching files d/* [a-z]*",
		"executable=a\nrequest_memory = 1G\nretry_request_memory_increase = RequestMemory*2\nretry_request_memory_max = 9G\nretry_until = 3\nqueue",
		"executable=a\nconcurrency_limits = a.b:2,c\ntransfer_output_remaps = \"a=b;c\\=d=e\"\nafter = 1.0\nkill_sig = INT\nqueue +A,b from (\n1 2\n)",
		"executable=a\n+AccountingGroup = \"a.b\"\n+Arguments = \"a\"\n+S = \"\\d$(Cluster)\"\nnotification = always\nrequest_memroy = 1\nqueue",
	} {
		f.Add(seed)
	}
	opts := Options{Dir: f.TempDir(), Confined: true, Environ: []string{"PATH=/bin"}}
	writeFiles(f, opts.Dir, map[string]string{"rows": "a 1\nb,2\n", "more": "x = $(x) 1", "d/a": ""})
	// Large counts are within the limits, and would only slow the search.
	large := regexp.MustCompile(`(?i)queue.*(\d{4}|\de|[*<$])`)
	f.Fuzz(func(t *testing.T, text string) {
		if large.MatchString(text) {
			t.Skip()
		}
		s, err := Parse("job.sub", strings.NewReader(text), opts)
		if err != nil {
			if placed, ok := errors.AsType[*Error](err); !ok || placed.File == "" {
				t.Fatalf("an error without a place: %v", err)
			}
			return
		}
		for job := range s.DryRun() {
			checkRunnable(t, &job.JobSpec)
		}
	})
}

func checkRunnable(t *testing.T, spec *events.JobSpec) {
	if spec.Executable == "" || spec.InitialDir == "" || min(spec.RequestCPUs, spec.RequestGPUs, int(spec.RequestMemory), int(spec.RequestDisk)) < 0 ||
		(spec.Universe == events.Parallel) != (spec.MachineCount > 0) {
		t.Fatalf("a job that cannot run: %+v", spec)
	}
	expressions := append(slices.Collect(maps.Values(spec.Attributes)), spec.Requirements, spec.Rank, spec.RequestCPUsExpr, spec.RequestMemoryExpr, spec.RetryUntil)
	for _, text := range expressions {
		if _, err := classad.Parse(string(text)); text != "" && err != nil {
			t.Fatalf("the pool cannot read %s: %v", text, err)
		}
	}
}
