package dashboard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard/overview"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

const (
	// windowEvents bounds the work of a timeline or a chart. A window that has
	// more starts later.
	windowEvents = 1_000_000
	// leadEvents are recorded before a window, so that it can slide back a little.
	leadEvents = 50_000
	// keptRecordings lets one viewer look at the past while others watch the present.
	keptRecordings = 2
	keptFor        = 2 * time.Minute
	defaultWindow  = time.Hour
)

// recorder answers for stretches of time. It reads the journal and never takes
// the replica's lock, and it keeps its recordings for a while, so that a live
// view costs only the events since its last request.
type recorder struct {
	pool *pool.Reader
	// most and lead are windowEvents and leadEvents.
	most, lead events.Seq
	// turn admits one request at a time, which leaves the other cores to the scheduler.
	turn chan struct{}
	// tapes has the most lately used last.
	tapes []*tape
	idle  *time.Timer
}

// tape is a recording, and the part of the log that it is of.
type tape struct {
	*overview.Recording
	first events.Seq
	began time.Time
	end   journal.Position
}

func newRecorder(reader *pool.Reader) *recorder {
	return &recorder{pool: reader, most: windowEvents, lead: leadEvents, turn: make(chan struct{}, 1)}
}

// WindowInput is a stretch of time that ends at a moment.
type WindowInput struct {
	Length routing.Optional[routing.Span] `query:"window" doc:"How far back to go. The default is 1h."`
	pool.AtInput
}

type timelineInput struct {
	Match string `query:"match" doc:"Only the hosts that have this in their names."`
	Skip  int    `query:"skip" doc:"Leave out this many hosts."`
	WindowInput
}

func (r *recorder) timeline(c *routing.Call, in *timelineInput) (timeline overview.Timeline, err error) {
	err = r.view(c.Ctx, &in.WindowInput, func(t *tape, w overview.Window) { timeline = t.Timeline(w, in.Match, in.Skip) })
	return timeline, err
}

func (r *recorder) charts(c *routing.Call, in *WindowInput) (charts overview.Charts, err error) {
	err = r.view(c.Ctx, in, func(t *tape, w overview.Window) { charts = t.Charts(w) })
	return charts, err
}

// view calls read with a tape, and the part of the wanted window that it has.
func (r *recorder) view(ctx context.Context, in *WindowInput, read func(*tape, overview.Window)) error {
	w, last, err := r.window(ctx, in)
	if err != nil {
		return err
	}
	first, err := r.pool.Journal.SeqAt(ctx, w.From)
	if err != nil {
		return problem.LogUnavailable(ctx, err)
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	t, err := r.tape(ctx, min(max(first, before(last, r.most)), last), last)
	if err == nil {
		err = r.extend(ctx, t, last)
	}
	if err != nil {
		return problem.LogUnavailable(ctx, err)
	}
	if t.began.After(w.From) && t.began.Before(w.To) {
		w.From = t.began.UTC()
	}
	read(t, w)
	return nil
}

// window returns the wanted stretch of time, and its last event.
func (r *recorder) window(ctx context.Context, in *WindowInput) (overview.Window, events.Seq, error) {
	length, to, last := defaultWindow, time.Now(), r.pool.Replica.Seq()
	if in.Length.Given {
		if length = in.Length.Value.Duration; length < time.Second {
			return overview.Window{}, 0, problem.Invalid("window", "it must be 1s or more")
		}
	}
	var err error
	switch {
	case !in.At.Given:
	case in.At.IsTime():
		to = in.At.Time
		last, err = r.pool.SeqOf(ctx, in.At.Point)
	default:
		var m pool.Moment
		m, err = r.pool.At(ctx, in.AtInput)
		to, last = m.Now, in.At.Seq
	}
	return overview.Window{From: to.Add(-length).UTC(), To: to.UTC()}, last, err
}

// tape returns one that has the first event, and is not too long once it has the last.
func (r *recorder) tape(ctx context.Context, first, last events.Seq) (*tape, error) {
	r.keepAwhile()
	at := slices.IndexFunc(r.tapes, func(t *tape) bool {
		return t.first <= first && first <= t.end.Seq+r.lead && last-t.first <= 2*r.most
	})
	if at >= 0 {
		t := r.tapes[at]
		r.tapes = append(slices.Delete(r.tapes, at, at+1), t)
		return t, nil
	}
	from, err := r.pool.Journal.Seek(ctx, before(first, r.lead))
	if err != nil {
		return nil, err
	}
	state, err := replica.At(ctx, r.pool.Journal, from.Seq)
	if err != nil {
		return nil, err
	}
	if len(r.tapes) == keptRecordings {
		r.tapes = slices.Delete(r.tapes, 0, 1)
	}
	t := &tape{first: from.Seq, began: state.Time, end: from, Recording: overview.Record(state)}
	r.tapes = append(r.tapes, t)
	return t, nil
}

// extend records up to an event. What a request that gives up has recorded stays for the next.
func (r *recorder) extend(ctx context.Context, t *tape, last events.Seq) error {
	if t.end.Seq >= last {
		return nil
	}
	err := r.pool.Journal.Read(ctx, t.end, func(commit *journal.Commit) error {
		evs, err := commit.Events()
		if err == nil {
			err = t.Take(evs)
		}
		if err != nil {
			r.tapes = nil
			return err
		}
		if t.end = commit.End; t.end.Seq >= last {
			return pool.ErrEnough
		}
		return nil
	})
	if errors.Is(err, pool.ErrEnough) {
		return nil
	}
	return err
}

func (r *recorder) keepAwhile() {
	if r.idle == nil {
		r.idle = time.AfterFunc(keptFor, func() {
			r.turn <- struct{}{}
			r.tapes = nil
			<-r.turn
		})
	}
	r.idle.Reset(keptFor)
}

func before(seq, count events.Seq) events.Seq { return seq - min(seq, count) }
