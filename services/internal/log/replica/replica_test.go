package replica_test

import (
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// counting returns n events after the given one. Each sets a limit to its own seq.
func counting(after events.Seq, n int) []events.Event {
	evs := make([]events.Event, n)
	for i := range evs {
		seq := after + 1 + events.Seq(i)
		data := &events.LimitSet{Name: "count", Limit: events.Amount(seq)}
		evs[i] = events.Event{Seq: seq, ID: uuid.New(), Time: time.Unix(0, 0).UTC(), Type: data.Type(), Data: data}
	}
	return evs
}

func count(state *projection.State) events.Amount {
	size, _ := state.LimitSize("count")
	return size.Amount()
}

func open(t *testing.T, j *store.Store) (*replica.Replica, func() events.Amount) {
	t.Helper()
	r := must(replica.Open(t.Context(), j, slog.New(slog.DiscardHandler)))(t)
	return r, func() (n events.Amount) {
		r.View(func(state *projection.State) { n = count(state) })
		return n
	}
}

func TestSnapshotsAreOnlyCaches(t *testing.T) {
	j, _ := brokertest.Journal(t)
	writer := must(j.NewWriter(t.Context(), journal.Position{}))(t)
	first := must(writer.Append(t.Context(), counting(0, 50_000)))(t)
	last := must(writer.Append(t.Context(), counting(first.Seq, 10)))(t)

	r, _ := open(t, j)
	if got := must(j.Snapshots(t.Context()))(t); !slices.Equal(got, []journal.Position{first}) {
		t.Fatalf("replaying stored snapshots at %v, want one at %v", got, first)
	}
	snapshot, _ := r.Copy()
	foreign := journal.Position{Seq: last.Seq, Message: first.Message, Hash: events.Digest(strings.Repeat("0", 64))}
	garbage := func(w io.Writer) error { _, err := io.WriteString(w, "{"); return err }
	must(0, j.SaveSnapshot(t.Context(), foreign, snapshot.Write))(t)
	must(0, j.SaveSnapshot(t.Context(), last, garbage))(t)
	must(writer.Append(t.Context(), counting(last.Seq, 1)))(t)

	if _, got := open(t, j); got() != 50_011 {
		t.Errorf("past a damaged snapshot and one of another log, the replica counts %v", got())
	}
	for _, seq := range []events.Seq{7, 50_000, 50_004} {
		if got := count(must(replica.At(t.Context(), j, seq))(t)); got != events.Amount(seq) {
			t.Errorf("at %d the state counts %v", seq, got)
		}
	}
}

func TestOnlyWhatWasStoredCounts(t *testing.T) {
	j, _ := brokertest.Journal(t)
	r, got := open(t, j)
	lost := counting(0, 2)
	lost[1].Data = &events.LimitSet{Name: "count", Limit: 99}
	r.Expect(lost, nil)
	must(must(j.NewWriter(t.Context(), journal.Position{}))(t).Append(t.Context(), counting(0, 2)))(t)
	must(0, r.CatchUp(t.Context()))(t)
	if got() != 2 {
		t.Errorf("the replica counts %v: it took the commit that it expected for the one that another writer stored", got())
	}
}
