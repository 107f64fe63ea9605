package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/sim"
)

// busyPool plays some jobs of 20 users to 100 hosts of 16 CPUs, which they keep about nine tenths busy.
func busyPool(p *sim.Pool, jobs int) error {
	config := events.DefaultPoolConfig()
	config.Limits = map[events.LimitName]events.Amount{"solver": 150}
	err := p.Do(rules.Command{Configure: &config})
	for i := range 100 {
		slot := events.SlotAd{Resources: events.Resources{CPUs: 16, Memory: 65536}, Partitionable: true}
		ad := events.HostAd{Attributes: map[string]events.Expression{"Rack": events.Expression(fmt.Sprint(i % 4))}, Slots: []events.SlotAd{slot}}
		err = cmp.Or(err, p.Join(events.HostName(fmt.Sprint("node", i)), ad))
	}
	for random := rand.New(rand.NewPCG(1, 1)); jobs > 0 && err == nil; {
		spec := []events.JobSpec{
			{}, {}, {}, {}, {RequestCPUs: 4}, {RequestCPUs: 8}, {Count: 80}, {Count: 10, Requirements: "Rack > 0"},
			{Count: 10, ConcurrencyLimits: map[events.LimitName]events.Amount{"solver": 1}}, {Universe: events.Parallel, MachineCount: 4, RequestCPUs: 4},
		}[random.IntN(10)]
		spec.Executable, spec.RequestMemory, spec.Count = "/bin/job", events.Megabytes(512<<random.IntN(4)), min(max(spec.Count, 1), jobs)
		jobs -= spec.Count
		_, err = p.Submit(events.UserName(fmt.Sprint("user", random.IntN(20))), events.ClusterSpec{Jobs: []events.JobSpec{spec}}, time.Duration(1+random.Int64N(int64(time.Hour))))
		err = cmp.Or(err, p.Schedule(), p.RunUntil(p.Now().Add(time.Duration(1+random.Int64N(int64(33*time.Second))))), p.Schedule())
	}
	return cmp.Or(err, p.RunUntil(p.Now().Add(1000*time.Hour)), p.Schedule())
}

// exportOf writes the log of such a pool, with a commit for each moment.
func exportOf(tb testing.TB, jobs int) string {
	path := filepath.Join(tb.TempDir(), "pool.ndjson")
	file, err := os.Create(path)
	if err != nil {
		tb.Fatal(err)
	}
	err = logformat.WriteExport(file, func(each func(*logformat.Commit) error) error {
		encoder, assembler := logformat.NewEncoder(), logformat.NewAssembler(logformat.Position{})
		var gathered []events.Event
		var fault error
		store := func() {
			body, err := encoder.Encode(assembler.End().Seq, gathered)
			header := body.Header(assembler.End(), len(body.Bytes)+1)
			message, _ := header.AppendMessage(nil, body.Bytes) // Add refuses what is not one.
			commit, damage := assembler.Add(message)
			if fault, gathered = cmp.Or(fault, err, damage), gathered[:0]; fault == nil {
				fault = each(commit)
			}
		}
		p := sim.NewPool(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
		p.Watch = func(e *events.Event) {
			if len(gathered) > 0 && e.Time.After(gathered[0].Time) {
				store()
			}
			gathered = append(gathered, *e)
		}
		err := busyPool(p, jobs)
		store()
		return cmp.Or(err, fault)
	})
	if err = errors.Join(err, file.Close()); err != nil {
		tb.Fatal(err)
	}
	return path
}

func runSim(args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	cmd := newSimCommand()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	err = cmd.Execute()
	return out.String(), errOut.String(), err
}

func TestWhatIfSaysWhatIsWrong(t *testing.T) {
	export := exportOf(t, 20)
	text, err := os.ReadFile(export)
	if err != nil {
		t.Fatal(err)
	}
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for want, args := range map[string][]string{
		"20 → 20":                    {"--export", file("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n"))},
		"it was cut short":           {"--export", file(string(text[:bytes.IndexByte(text, '\n')+1]))},
		"has changed since":          {"--export", file(strings.Replace(string(text), `"cpus":16`, `"cpus":32`, 1))},
		"nothing to replay":          {"--export", exportOf(t, 0)},
		`it has no host "node700"`:   {"--export", export, "--add-hosts", "node700"},
		"as in node07=2":             {"--export", export, "--add-hosts", "node7=many"},
		"file:1: SOLVER_LIMIT":       {"--export", export, "--config", file("SOLVER_LIMIT = lots")},
		"as they were, without NUM_": {"--export", export, "--config", file("NUM_CPUS = 64")},
		"none of the others can be":  {"--export", export, "--policy", "fcfs"},
	} {
		if stdout, stderr, err := runSim(args...); !strings.Contains(fmt.Sprint(stdout, stderr, err), want) {
			t.Errorf("%q lacks %q: %s%s%v", args, want, stdout, stderr, err)
		}
	}
}

// BenchmarkWhatIf reads, checks and replays the export of a million jobs.
func BenchmarkWhatIf(b *testing.B) {
	const jobs = 1_000_000
	export := exportOf(b, jobs)
	cpu := func() float64 {
		var used syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // It fails only for a bad address.
		return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
	}
	before := cpu()
	for b.Loop() {
		stdout, stderr, err := runSim("--export", export, "--json")
		var c sim.Comparison
		if err = cmp.Or(err, json.Unmarshal([]byte(stdout), &c)); err != nil || c.Jobs != jobs {
			b.Fatal(err, c.Figures)
		}
		b.Logf("%+v, recorded %+v; progress: %q", c.Figures, c.Recorded, stderr)
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/replay")
	b.ReportMetric((cpu()-before)/float64(b.N), "cpu-s/replay")
}
