package gateway

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/services/internal/overview"
)

func TestAWindowWithTooManyEventsStartsLater(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	r := newRecorder(&gateway{Config: p.config})
	r.most, r.lead = 5, 1
	began := time.Now()
	var shown overview.Charts
	for jobs := 1; jobs <= 30; jobs++ {
		p.admin.submit(`{"executable":"x"}`)
		if err := r.view(t.Context(), new(windowInput), func(used *tape, w overview.Window) {
			if shown = used.Charts(w); used.end.Seq-used.first > 2*r.most || len(r.tapes) > keptRecordings {
				t.Errorf("one of %d tapes runs from event %d to %d", len(r.tapes), used.first, used.end.Seq)
			}
		}); err != nil {
			t.Fatal(err)
		}
		same(t, "the idle jobs at the end", shown.Waiting[len(shown.Waiting)-1], float64(jobs))
	}
	if shown.From.Before(began) || shown.Waiting[0] < 20 {
		t.Errorf("the window starts at %s with %v jobs: it shows time that was not recorded", shown.From, shown.Waiting[0])
	}
}
