package audit

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// stored returns a real log that has each event as a commit, and its heads.
func stored(t *testing.T, text string) (log Log, heads []events.Digest) {
	t.Helper()
	j, _ := brokertest.Journal(t)
	w, err := j.NewWriter(t.Context(), journal.Position{})
	check(t, err)
	for _, e := range story(t, text) {
		end, err := w.Append(t.Context(), []events.Event{e})
		check(t, err)
		heads = append(heads, end.Hash)
	}
	var export bytes.Buffer
	check(t, j.Export(t.Context(), &export))
	return func(each func(*journal.Commit) error) error {
		return journal.ReadExport(bytes.NewReader(export.Bytes()), each)
	}, heads
}

func TestANotedHeadHoldsTheLogToItsPast(t *testing.T) {
	t.Parallel()
	log, heads := stored(t, pool+done)
	short, _ := stored(t, pool)
	rewritten, _ := stored(t, strings.Replace(pool, "bob", "alice", 1)+done)
	noted := heads[6]
	if got, err := Verify(log, noted); err != nil || got != (Verdict{OK: true, Events: 10, Head: heads[9], NotedAt: 7}) {
		t.Errorf("a log that has grown got %+v, %v", got, err)
	}
	for _, other := range []Log{short, rewritten} {
		for head, ok := range map[events.Digest]bool{"": true, noted: false} {
			if got, err := Verify(other, head); err != nil || got.OK != ok {
				t.Errorf("with the head %q, got %+v, %v", head, got, err)
			}
		}
	}
}

func TestVerifyNamesTheFirstBadEvent(t *testing.T) {
	t.Parallel()
	for text, seq := range map[string]events.Seq{twoLics + thirdLic + "\n" + thirdLic: 8, gang: 6} {
		log, heads := stored(t, pool+text)
		if got, err := Verify(log, ""); err != nil || got.OK || got.Seq != seq || got.Head != heads[seq-2] {
			t.Errorf("got %+v, %v, want a failure at %d", got, err, seq)
		}
	}
}

// longExport writes the export of so many jobs, each submitted alone, in commits of 63 events.
func longExport(b *testing.B, jobs int) *os.File {
	b.Helper()
	j, _ := brokertest.Journal(b)
	w, err := j.NewWriter(b.Context(), journal.Position{})
	check(b, err)
	evs := story(b, `host.joined "host":"node07","ad":{"slots":[{"cpus":1,"memory_mb":128}]}`)
	seq, usage := events.Seq(1), events.Usage{UserCPU: 0.001234, SystemCPU: 0.000567, PeakMemory: 2}
	for n := 1; n <= jobs; n++ {
		ref := events.ClaimRef{Job: events.JobID{Cluster: events.ClusterID(n)}, Claim: events.ClaimID(n), Host: "node07"}
		for _, data := range []events.Data{
			&events.JobSubmitted{JobRange: ref.Jobs(), Cluster: ref.Job.Cluster, Owner: "alice", Spec: events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "/bin/true"}}}},
			&events.SlotMatched{ClaimRef: ref, Slot: 1, Piece: 1, Nodes: 1, Resources: events.Resources{CPUs: 1, Memory: 128}},
			&events.SlotClaimed{ClaimRef: ref}, &events.ClaimActivated{ClaimRef: ref},
			&events.ClaimDeactivated{ClaimRef: ref, Result: events.Result{Outcome: events.OutcomeExited, Exit: new(events.Exit), Usage: usage}},
			&events.JobCompleted{Job: ref.Job, Usage: usage}, &events.ClaimReleased{ClaimRef: ref},
		} {
			seq++
			evs = append(evs, events.Event{Seq: seq, ID: uuid.New(), Time: dawn.Add(time.Duration(seq) * 1001), Type: data.Type(), Actor: events.ActorController, Data: data})
		}
		if n%9 == 0 || n == jobs {
			_, err := w.Append(b.Context(), evs)
			check(b, err)
			evs = nil
		}
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "export"))
	check(b, err)
	b.Cleanup(func() { check(b, file.Close()) })
	check(b, j.Export(b.Context(), file))
	return file
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkVerify also reports how much the heap grows between the first tenth of the log and its end.
func BenchmarkVerify(b *testing.B) {
	const jobs, total = 100_000, 1 + 7*100_000
	file := longExport(b, jobs)
	var early, late float64
	for b.Loop() {
		_, err := file.Seek(0, io.SeekStart)
		check(b, err)
		verdict, err := Verify(func(each func(*journal.Commit) error) error {
			return journal.ReadExport(file, func(c *journal.Commit) error {
				if c.First <= total/10 && total/10 <= c.End.Seq {
					early = liveHeap()
				} else if c.End.Seq == total {
					late = liveHeap()
				}
				return each(c)
			})
		}, "")
		if err != nil || !verdict.OK || verdict.Events != total {
			b.Fatal(verdict, err)
		}
	}
	b.ReportMetric(float64(b.N*total)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(max(late-early, 0), "B-grown")
}
