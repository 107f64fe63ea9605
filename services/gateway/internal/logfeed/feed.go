// Package logfeed gives the entries that job event logs still lack.
//
// The projection says how far each destination is written. The entries after
// that are kept here as commits bring them, up to a bound; those from before a
// restart or past the bound come from replaying the log. Either way they are the
// same entries in the same order, so any gateway can go on where another stopped.
package logfeed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	// keptNotes bounds a segment, but for its last commit.
	keptNotes = 100_000
	// keptFailures bounds the clusters whose failure is remembered.
	keptFailures = 1024
	// replays is how many may run at once, each with a state of its own.
	replays = 2
)

var errEnough = errors.New("read enough")

// Feed is safe for concurrent use.
type Feed struct {
	journal   *store.Store
	replica   *replica.Replica
	replaying chan struct{}

	// mu is taken inside the replica's lock, never around it.
	mu       sync.Mutex
	backlogs map[events.LogDestination]*backlog
	failures map[events.ClusterID]string
}

// backlog has fresh notes, which go on to the replica's end, and perhaps replayed ones before them.
type backlog struct{ replayed, fresh segment }

// segment is all notes of the events from one on and before another.
type segment struct {
	from, before events.Seq
	notes        []projection.LogNote
}

// New starts to collect what the replica's commits bring.
func New(j *store.Store, r *replica.Replica) *Feed {
	f := &Feed{
		journal: j, replica: r, replaying: make(chan struct{}, replays),
		backlogs: map[events.LogDestination]*backlog{}, failures: map[events.ClusterID]string{},
	}
	r.Observe(f.observe)
	return f
}

func (f *Feed) observe(applied *replica.Applied) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for to, notes := range applied.Effects.LogNotes {
		b := f.backlogs[to]
		if b == nil || len(b.fresh.notes) > keptNotes {
			b = f.restart(to, applied.Events[0].Seq)
		}
		b.fresh.notes = append(b.fresh.notes, notes...)
		f.prune(to, applied.State)
	}
	for i := range applied.Events {
		if e, ok := applied.Events[i].Data.(*events.JobLogWritten); ok {
			f.prune(e.Whole(), applied.State)
			delete(f.failures, e.Cluster)
		} else if e, ok := applied.Events[i].Data.(*events.JobLogFailed); ok {
			if len(f.failures) == keptFailures {
				clear(f.failures)
			}
			f.failures[e.Job.Cluster] = e.Reason
		}
	}
}

// restart drops a destination's fresh notes, and collects again from an event on.
func (f *Feed) restart(to events.LogDestination, from events.Seq) *backlog {
	if f.backlogs[to] == nil {
		f.backlogs[to] = new(backlog)
	}
	f.backlogs[to].fresh = segment{from: from}
	return f.backlogs[to]
}

// prune forgets what is written, and what nobody can write.
func (f *Feed) prune(to events.LogDestination, state *projection.State) {
	// The oldest of the destination's debts needs the most.
	var debt projection.LogDebt
	if debts := state.LogDebts(func(d *projection.LogDebt) bool { return d.Whole() == to }); len(debts) > 0 {
		debt = debts[0]
	}
	if b := f.backlogs[to]; b == nil || debt.Writer == "" {
		delete(f.backlogs, to)
	} else if b.fresh = b.fresh.since(debt.Next.Seq); b.replayed.before <= debt.Next.Seq {
		b.replayed = segment{}
	}
}

// since returns the part of a segment from an event on.
func (s segment) since(seq events.Seq) segment {
	at, _ := slices.BinarySearchFunc(s.notes, seq, func(n projection.LogNote, seq events.Seq) int { return cmp.Compare(n.Seq, seq) })
	return segment{max(s.from, seq), s.before, s.notes[at:]}
}

// Batches returns the next entries of each destination that a host writes, and asks for.
func (f *Feed) Batches(ctx context.Context, host events.HostName, asked *hostapi.JobLogReceipts) (batches []hostapi.JobLogBatch, err error) {
	// A batch is small enough that one user's backlog does not hold up the others'.
	const mostBatches, mostEntries = 32, 2000
	var debts []projection.LogDebt
	var segments []segment
	busy, stalled := map[events.LogDestination]bool{}, map[events.LogDestination]bool{}
	for _, to := range asked.Busy {
		busy[to] = true
	}
	ahead := map[events.LogDestination]events.LogPosition{}
	for _, place := range asked.Ahead {
		ahead[place.LogDestination] = place.From
	}
	f.replica.View(func(state *projection.State) {
		debts = state.LogDebts(func(d *projection.LogDebt) bool {
			stalled[d.LogDestination] = true
			from, taken := ahead[d.LogDestination]
			return d.Writer == host && !busy[d.LogDestination] && (d.Cluster == 0 || taken || asked.TakesStalled) && from.Seq <= d.Last
		})
		for i := range debts[:min(len(debts), mostBatches)] {
			if from := ahead[debts[i].LogDestination]; from.Compare(debts[i].Next) > 0 {
				debts[i].Next = from
			}
			segments = append(segments, f.segmentFor(&debts[i], state.Seq))
		}
	})
	for i, s := range segments {
		debt := &debts[i]
		if s.from > debt.Next.Seq {
			if s, err = f.replay(ctx, debt, s.from); err != nil {
				return nil, err
			}
		}
		batch := hostapi.JobLogBatch{LogDestination: debt.LogDestination, From: debt.Next}
		batch.Entries, batch.Next = s.entries(debt.Next, mostEntries, func(cluster events.ClusterID) bool {
			apart := debt.LogDestination
			apart.Cluster = cluster
			return cluster == debt.Cluster || debt.Cluster == 0 && !stalled[apart]
		})
		batches = append(batches, batch)
	}
	return batches, nil
}

// segmentFor returns the segment that has a debt's next entry, or else the one after the gap.
func (f *Feed) segmentFor(debt *projection.LogDebt, end events.Seq) segment {
	f.mu.Lock()
	defer f.mu.Unlock()
	b := f.backlogs[debt.Whole()]
	if b == nil {
		b = f.restart(debt.Whole(), end+1)
	}
	if b.replayed.from <= debt.Next.Seq && debt.Next.Seq < b.replayed.before {
		return b.replayed
	}
	return segment{b.fresh.from, end + 1, b.fresh.notes}
}

// entries returns at most limit entries of the wanted clusters from a position on, and the position after them.
func (s segment) entries(from events.LogPosition, limit int, wanted func(events.ClusterID) bool) (entries []api.JobLogEntry, next events.LogPosition) {
	notes := s.since(from.Seq).notes
	for i := range notes {
		note := &notes[i]
		if !wanted(note.Job.Cluster) {
			continue
		}
		if note.Seq != next.Seq {
			next = events.LogPosition{Seq: note.Seq}
		}
		skip := 0
		if note.Seq == from.Seq {
			skip = min(max(from.Skip-next.Skip, 0), note.Count)
		}
		taken := 0
		if skip < note.Count {
			more := note.Entries(skip, limit-len(entries))
			entries, taken = append(entries, more...), len(more)
		}
		if next.Skip += skip + taken; skip+taken < note.Count {
			return entries, next
		}
	}
	return entries, events.LogPosition{Seq: s.before}
}

// replay recovers a debt's next notes, which lie before an event.
func (f *Feed) replay(ctx context.Context, debt *projection.LogDebt, before events.Seq) (segment, error) {
	s := segment{from: debt.Next.Seq}
	err := f.read(ctx, s.from, func(applied *replica.Applied) error {
		s.notes, s.before = append(s.notes, applied.Effects.LogNotes[debt.Whole()]...), applied.End.Seq+1
		if debt.Cluster == 0 && applied.End.Seq >= debt.Last {
			s.before = max(s.before, before)
		}
		if s.before >= before || len(s.notes) > keptNotes {
			return errEnough
		}
		return nil
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	if b := f.backlogs[debt.Whole()]; b != nil && err == nil {
		b.replayed = s
	}
	return s, err
}

// read replays the commits from the one with an event on, until each has had enough.
func (f *Feed) read(ctx context.Context, from events.Seq, each func(*replica.Applied) error) error {
	select {
	case f.replaying <- struct{}{}:
		defer func() { <-f.replaying }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := replica.Replay(ctx, f.journal, from-1, each); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}
