package history

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// finishedJobs stores n jobs whose figures are small numbers, so that a random constraint tells them apart.
func finishedJobs(tb testing.TB, n int, random *rand.Rand) (*database, []projection.Record) {
	db, _, err := openStore(tb.Context(), filepath.Join(tb.TempDir(), FileName), func(int) bool { return true })
	check(tb, err)
	tb.Cleanup(db.close)
	moment := func() time.Time { return time.Unix(random.Int64N(5), random.Int64N(1e9)) }
	records := make([]projection.Record, n)
	for i := range records {
		id := events.JobID{Cluster: events.ClusterID(i + 1)}
		spec := &events.JobSpec{Executable: "x", Attributes: []map[string]events.Expression{
			nil, {"DAGManJobId": "2"}, {"dagmanjobid": "3"}, {"DAGManJobId": "1 + 1"}, {"DAGManJobId": "2.0"},
		}[random.IntN(5)]}
		records[i] = projection.Record{
			ID: id, Count: 1, Spec: projection.SpecOf(spec), State: events.Removed, Since: moment(),
			Origin: &projection.Origin{ID: id.Cluster, Owner: []events.UserName{"alice", "Alice", "o'b"}[random.IntN(3)], SubmittedAt: moment(), Total: 1},
		}
		if random.IntN(5) > 0 {
			exit := []events.Exit{{}, {}, {Code: 1}, {Code: 3}, {Signal: 2}}[random.IntN(5)]
			records[i].Past = &projection.Past{Starts: 1, FirstStartedAt: moment(), Exit: &exit, WallTime: events.Seconds(4 * random.Float64())}
			records[i].State = []events.JobState{events.Completed, events.Completed, events.Removed}[random.IntN(3)]
		}
	}
	check(tb, db.write(tb.Context(), &batch{jobs: records}))
	return db, records
}

func narrowed(tb testing.TB, db *database, constraint *classad.Expr, now time.Time) (ids []events.JobID) {
	query := Query{Last: events.JobID{Cluster: maxCluster}, Limit: 1000}
	query.Narrowing.And(constraint, now)
	records, err := query.records(tb.Context(), db.db)
	if err != nil {
		tb.Fatalf("%s: %v", constraint, err)
	}
	for i := range records {
		ids = append(ids, records[i].ID)
	}
	return ids
}

func admitted(records []projection.Record, constraint *classad.Expr, now time.Time) (ids []events.JobID) {
	for i := range records {
		if constraint.Eval(&classad.Env{My: records[i].Ad(now, new(projection.Expressions)), Now: now}).IsTrue() {
			ids = append(ids, records[i].ID)
		}
	}
	return ids
}

func randomConstraint(random *rand.Rand, depth int) string {
	pick := func(words string) string { all := strings.Fields(words); return all[random.IntN(len(all))] }
	if depth > 0 && random.IntN(3) > 0 {
		return fmt.Sprintf("%s(%s %s %s)", []string{"", "", "", "!"}[random.IntN(4)], randomConstraint(random, depth-1), pick("&& ||"), randomConstraint(random, depth-1))
	}
	sides := []string{
		pick("ClusterId JobStatus ExitCode MY.ExitCode TARGET.ExitCode ExitSignal ExitStatus QDate JobStartDate CompletionDate " +
			"EnteredCurrentStatus RemoteWallClockTime DAGManJobId Owner Owner Cmd ExitBySignal time()-QDate (CurrentTime-CompletionDate) 3-RemoteWallClockTime 2.5-ExitCode"),
		pick(`0 1 2 3 4 -1 2.0 1.5 1e300 real("nan") time()-2 CurrentTime-3 undefined true false "alice" "o'b" "" ExitCode`),
	}
	if random.IntN(10) == 0 {
		return []string{"", "!", "!!"}[random.IntN(3)] + sides[0]
	}
	first := random.IntN(2)
	return sides[first] + " " + pick("== != =?= =!= < <= > >=") + " " + sides[1-first]
}

func TestNarrowingNeverLosesAJob(t *testing.T) {
	t.Parallel()
	random, now := rand.New(rand.NewPCG(1, 2)), time.Unix(5, 0)
	db, records := finishedJobs(t, 30, random)
	texts := []string{strings.Repeat("ClusterId == 77 || ", 2000) + "ClusterId == 1", strings.Repeat("(QDate > 1 && (ExitCode == 3 || ", 40) + "ExitCode == 1" + strings.Repeat("))", 40)}
	for range 1000 {
		texts = append(texts, randomConstraint(random, random.IntN(3)))
	}
	for _, text := range texts {
		constraint := must(classad.Parse(text))
		found := narrowed(t, db, constraint, now)
		for _, id := range admitted(records, constraint, now) {
			if !slices.Contains(found, id) {
				t.Fatalf("%.300s loses job %s", text, id)
			}
		}
	}
}

func TestNarrowingReadsNoOtherJobForTheUsualFilters(t *testing.T) {
	t.Parallel()
	now := time.Unix(5, 0)
	db, records := finishedJobs(t, 60, rand.New(rand.NewPCG(3, 4)))
	for _, text := range []string{
		"ExitCode != 0", "ExitCode =!= 0", "0 < ExitStatus", `Owner == "ALICE" && JobStatus == 3`, "ClusterId == 7 || (ClusterId >= 50)",
		"CompletionDate > time() - 3", "QDate <= CurrentTime - 3", "RemoteWallClockTime > 1.5", "JobStartDate < 2", "ExitSignal == 2",
		"time() - CompletionDate < 3", "2 >= (CurrentTime - QDate)", "ExitBySignal", "!ExitBySignal", "ExitBySignal =?= true", `Owner != "alice"`, `Owner =!= "alice"`,
	} {
		constraint := must(classad.Parse(text))
		if got, want := narrowed(t, db, constraint, now), admitted(records, constraint, now); !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("%s reads %v, want %v", text, got, want)
		}
	}
}

func cpuTime(tb testing.TB) time.Duration {
	var used syscall.Rusage
	check(tb, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkSearch looks through 200,000 finished jobs, of which none matches.
func BenchmarkSearch(b *testing.B) {
	db, _ := finishedJobs(b, 200_000, rand.New(rand.NewPCG(5, 6)))
	for name, text := range map[string]string{
		"owner": `Owner == "bob"`, "cluster": "ClusterId == 0", "exit code": "ExitCode > 3", "state and time": "JobStatus == 4 && CompletionDate > 9",
	} {
		b.Run(name, func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				narrowed(b, db, must(classad.Parse(text)), time.Now())
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}
