package submitfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/roost-sched/roost/events"
)

func TestLikeJobsShareAnEntry(t *testing.T) {
	for text, want := range map[string][]int{
		"arguments = $(Process) $(Step) $$(Name) / output = $(JobId) / environment = A=$(ProcId) / queue 1000000": {1000000},
		"queue 2 / queue 3": {5},
		"arguments = $(Item) $(Process) / queue 500 in (a, b, b)": {500, 1000},
		"arguments = $INT(half) / half = $(Process)/2 / queue 4":  {2, 2},
		"+Id = $(Process) / queue 2":                              {1, 1},
		"arguments = $$([$(Process) + 1]) / queue 2":              {1, 1},
		"arguments = $(Step) / queue / queue 2":                   {1, 1, 1},
	} {
		var got []int
		for _, entry := range (example{text: text}).submission(t).Cluster.Jobs {
			got = append(got, entry.Count)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: counts = %v, want %v", text, got, want)
		}
	}
}

func TestCommonHoldsWhatAllShare(t *testing.T) {
	s, dir, err := example{
		text: "getenv = true / environment = N=$(n) / +Same = 1 / +N = $(n) / output = o.$(Process) / hold = true / queue n in (1, 2) / " +
			"hold = false / queue n in (2)",
		opts: Options{Environ: []string{"PATH=/bin", "N=0"}},
	}.parse(t)
	if err != nil {
		t.Fatal(err)
	}
	entry := func(n string, hold bool) events.JobSpec {
		return events.JobSpec{Count: 1, Hold: hold, Environment: map[string]string{"N": n}, Attributes: map[string]events.Expression{"N": events.Expression(n)}}
	}
	want := events.ClusterSpec{
		Common: events.JobSpec{
			Executable: "/bin/sh", InitialDir: dir, Output: "o.$(Process)",
			Environment: map[string]string{"PATH": "/bin"}, Attributes: map[string]events.Expression{"Same": "1"},
		},
		Jobs: []events.JobSpec{entry("1", true), entry("2", true), entry("2", false)},
	}
	if !reflect.DeepEqual(s.Cluster, want) {
		t.Errorf("got  %+v\nwant %+v", s.Cluster, want)
	}
}

func TestGang(t *testing.T) {
	const parallel = "universe = parallel / machine_count = 2 / "
	for text, want := range map[string]bool{"queue": false, "queue 2": true, "queue / queue": true, "queue 2 / universe = vanilla / queue": false} {
		if got := (example{text: parallel + text}).submission(t).Cluster.Gang; got != want {
			t.Errorf("%s: Gang = %v", text, got)
		}
	}
	check(t, []example{
		{
			text: parallel + `+ParallelShutdownPolicy = "WAIT_FOR_ALL" / arguments = $(Process).$(Node) / queue / machine_count = 3 / request_cpus = 4 / queue`,
			jobs: `[{"proc":0,"machine_count":2,"request_cpus":1,"arguments":["0.$(Node)"],"attributes":{"ParallelShutdownPolicy":"\"WAIT_FOR_ALL\""}},` +
				`{"proc":1,"machine_count":3,"request_cpus":4,"arguments":["1.$(Node)"]}]`,
		},
		{
			text: "output = o$(Node) / queue / " + parallel + "queue / universe = vanilla / queue / universe = / machine_count = / queue",
			jobs: `[{"universe":"vanilla","machine_count":null,"output":"o"},{"universe":"parallel","machine_count":2,"output":"o$(Node)"},` +
				`{"universe":"vanilla","machine_count":null,"output":"o"},{"universe":"vanilla","machine_count":null}]`,
		},
		{text: parallel + "queue 2 / universe = local / queue", jobs: "[{},{},{}]", warnings: []string{"each of its 2 parallel jobs is a gang of its own"}},
		{text: parallel + "queue universe in (vanilla, parallel)", err: "job.sub:4: the jobs of one queue statement must all be parallel, or none"},
	})
}

// However jobs are grouped into entries and common parts, each must be the job
// that a file of its own would give, with its numbers written out.
func TestEachJobIsAsIfAlone(t *testing.T) {
	value := rapid.SampledFrom([]string{"", "1", "2", "$(Process)", "$(Step)", "$(Row)", "$(Item:3)", "$(x:4)", "$INT(Process,%d)"})
	name := rapid.SampledFrom([]string{
		"arguments = ", "output = ", "priority = ", "request_memory = ", "request_cpus = 1 + (MY.A ?: 0) + 0", "+A = ", "+B = ",
		"environment = E=", "environment = F=", "getenv = ", "batch_name = ", "transfer_output_files = ", "description = ",
	})
	opts := Options{Dir: t.TempDir(), Environ: []string{"E=e", "G=g"}}
	jobsOf := func(t *rapid.T, text string) []Job {
		s, err := Parse("job.sub", strings.NewReader("executable = /bin/sh\n"+text), opts)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		return slices.Collect(s.DryRun())
	}
	rapid.Check(t, func(t *rapid.T) {
		var whole, settings string
		var want []Job
		for range rapid.IntRange(1, 4).Draw(t, "statements") {
			lines := fmt.Sprintf("x = %d\n", rapid.IntRange(1, 2).Draw(t, "x"))
			for range rapid.IntRange(0, 4).Draw(t, "lines") {
				lines += name.Draw(t, "name") + value.Draw(t, "value") + "\n"
			}
			count, items := rapid.IntRange(0, 3).Draw(t, "count"), rapid.SliceOfN(rapid.SampledFrom([]string{"5", "6"}), 1, 3).Draw(t, "items")
			settings += lines
			whole += fmt.Sprintf("%squeue %d in (%s)\n", lines, count, strings.Join(items, ","))
			for n := range count * len(items) {
				alone := jobsOf(t, fmt.Sprintf("%sProcess = %d\nStep = %d\nRow = %d\nItem = %s\nqueue", settings, len(want), n%count, n/count, items[n/count]))
				want = append(want, Job{len(want), alone[0].JobSpec})
			}
		}
		if got := jobsOf(t, whole); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\ngot  %+v\nwant %+v", whole, got, want)
		}
	})
}
