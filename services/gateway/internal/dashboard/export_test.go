package dashboard

import (
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard/overview"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// ChartsOfFewEvents returns the live charts of a recorder whose windows have at most some events.
func ChartsOfFewEvents(t *testing.T, j *store.Store, of *replica.Replica, most events.Seq) func() overview.Charts {
	r := newRecorder(&pool.Reader{Log: &pool.Log{Journal: j, Replica: of}})
	r.most, r.lead = most, 1
	return func() (shown overview.Charts) {
		if err := r.view(t.Context(), new(WindowInput), func(used *tape, w overview.Window) {
			if shown = used.Charts(w); used.end.Seq-used.first > 2*most || len(r.tapes) > keptRecordings {
				t.Errorf("one of %d tapes runs from event %d to %d", len(r.tapes), used.first, used.end.Seq)
			}
		}); err != nil {
			t.Fatal(err)
		}
		return shown
	}
}
