package classad_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/api/classad"
)

const (
	jobAd = `[Owner = "alice"; Memory = 512; RequestCpus = 4; RequestMemory = 2048; RequestDisk = 100000;
		Twice = RequestCpus * 2; Loop = Back; Back = Loop; Ping = TARGET.Pong; RequireGPUs = Gb >= 16;
		Requirements = OpSys == "LINUX" && TARGET.Arch == "ARM" && Cpus >= Twice; Age = CurrentTime - 5]`
	hostAd = `[Arch = "X86_64"; OpSys = "LINUX"; Machine = "node07.example.org"; Memory = 8192; Cpus = 8; Disk = 5000000;
		Half = Memory / 2; Pong = TARGET.Ping; Start = TARGET.Owner == "alice"; Groups = "physics, chemistry";
		Gpu0 = [Gb = 8]; Gpu1 = [Gb = 40]; AvailableGPUs = {Gpu0, Gpu1}]`
)

// testEnv's clock shows Sunday 9 September 2001, 03:46:40, two hours east of UTC.
func testEnv(tb testing.TB) *classad.Env {
	tb.Helper()
	return &classad.Env{
		My: mustParseAd(tb, jobAd), Target: mustParseAd(tb, hostAd),
		Now: time.Unix(1e9, 0).In(time.FixedZone("CEST", 7200)),
	}
}

type evalCase struct{ file, expr, want string }

// readCases reads the lines "EXPR  =>  VALUE" of testdata/*.txt.
func readCases(tb testing.TB) []evalCase {
	tb.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		tb.Fatalf("no case files: %v", err)
	}
	var cases []evalCase
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				expr, want, _ := strings.Cut(line, "  =>  ")
				cases = append(cases, evalCase{file, expr, want})
			}
		}
	}
	return cases
}

func TestEval(t *testing.T) {
	env := testEnv(t)
	for _, c := range readCases(t) {
		e := mustParse(t, c.expr)
		if got := e.Eval(env).String(); got != c.want {
			t.Errorf("%s: %s = %s, want %s", c.file, c.expr, got, c.want)
		}
	}
}

func TestClockRead(t *testing.T) {
	for text, want := range map[string]bool{
		"time()": true, "Age > 0": true, `eval("CurrentTime")`: true, "formatTime()": true, "absTime()": true,
		"false && time()": false, "formatTime(0)": false, "Memory": false,
	} {
		env := testEnv(t)
		if mustParse(t, text).Eval(env); env.ClockRead != want {
			t.Errorf("%s: ClockRead = %v", text, env.ClockRead)
		}
	}
}

func TestRandomFollowsTheSeed(t *testing.T) {
	e := mustParse(t, "{random(10), random(10)}")
	pairs := map[string]bool{}
	for seed := range uint64(2000) {
		env := &classad.Env{Seed: seed}
		pair := e.Eval(env).String()
		if again := e.Eval(env).String(); again != pair {
			t.Fatalf("seed %d gave %s and then %s", seed, pair, again)
		}
		pairs[pair] = true
	}
	if len(pairs) != 100 {
		t.Errorf("got %d different pairs of digits, want all 100", len(pairs))
	}
}

const typicalRequirement = `(TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Disk >= RequestDisk) &&
	(TARGET.Memory >= RequestMemory) && (TARGET.Cpus >= RequestCpus)`

func TestCommonExpressionsDoNotAllocate(t *testing.T) {
	env := testEnv(t)
	for _, text := range []string{
		typicalRequirement,
		`TARGET.Start && Twice > 1 && (Missing ?: 1)`,
		`ifThenElse(isUndefined(MemoryUsage), quantize(130, {128, 256}), MemoryUsage * 3 / 2)`,
		`member(Owner, {"bob", "alice"}) && stringListIMember("Physics", Groups)`,
		`regexp("^(?!bad)(node|gpu)\\d+\\.", Machine) && time() > 0`,
	} {
		e := mustParse(t, text)
		allocs := testing.AllocsPerRun(20, func() {
			if !e.Eval(&classad.Env{My: env.My, Target: env.Target, Now: env.Now}).IsTrue() {
				t.Errorf("%s is not true", text)
			}
		})
		if allocs != 0 {
			t.Errorf("%s allocates %v times", text, allocs)
		}
	}
}

func BenchmarkRequirement(b *testing.B) {
	e, env := mustParse(b, typicalRequirement), testEnv(b)
	b.ReportAllocs()
	for b.Loop() {
		if !e.Eval(env).IsTrue() {
			b.Fatal("no match")
		}
	}
}
