package store

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

func TestSeekAndSeqAt(t *testing.T) {
	t.Parallel()
	j, _ := newLog(t)
	ends := []logformat.Position{{}}
	for i, commit := range [][]events.Data{{logtest.Note(1)}, {logtest.Note(1), logtest.Note(1), logtest.Note(1)}, {logtest.Note(maxMessage), logtest.Note(1)}, {logtest.Note(1)}, {logtest.Note(1), logtest.Note(1)}} {
		if i%2 == 0 {
			abandon(t, j, ends[i])
		}
		ends = append(ends, add(t, must(j.NewWriter(t.Context(), ends[i]))(t), commit...))
	}
	last := ends[len(ends)-1]
	abandon(t, j, last)
	for seq := range last.Seq + 2 {
		if len(ends) > 1 && ends[1].Seq == seq {
			ends = ends[1:]
		}
		if got := must(j.Seek(t.Context(), seq))(t); got != ends[0] {
			t.Errorf("Seek(%d) = %+v, want %+v", seq, got, ends[0])
		}
		for _, at := range []time.Time{logtest.TimeOf(seq), logtest.TimeOf(seq + 1).Add(-1)} {
			if got := must(j.SeqAt(t.Context(), at))(t); got != min(seq, last.Seq) {
				t.Errorf("SeqAt(%v) = %d, want %d", at, got, seq)
			}
		}
	}
}
