package pool

import (
	"bytes"
	"context"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/live"
)

// clockSkew is how far ahead a client's "now" may be.
const clockSkew = 5 * time.Second

// Moment is the pool now, or as it was.
type Moment struct {
	// View shows the state. The present one moves on between calls, and is
	// locked during each.
	View func(func(*projection.State))
	Now  time.Time
	// Past is nil for the present.
	Past *projection.State
	// Figures is what hosts have measured. The past has none.
	Figures *live.Board
}

// AtInput is embedded in the input of each route that can look back.
type AtInput struct {
	At Point `query:"at" doc:"Answer as the pool would have after this event, or at this time."`
}

// Point is an event or a time, in a query.
type Point struct {
	when.Point
	Given bool
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Point) UnmarshalText(text []byte) error {
	// The + of a zone, typed into a URL as it is, arrives as a space.
	if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == 'T' {
		text = bytes.Replace(text, []byte(" "), []byte("+"), 1)
	}
	parsed, err := when.Parse(string(text), time.Now(), time.UTC)
	*p = Point{parsed, true}
	return err
}

// Now returns the present.
func (r *Reader) Now() Moment {
	return Moment{View: r.Replica.View, Now: time.Now(), Figures: r.Figures}
}

// At returns the moment that a request asks for.
func (r *Reader) At(ctx context.Context, in AtInput) (Moment, error) {
	if !in.At.Given {
		return r.Now(), nil
	}
	seq, err := r.SeqOf(ctx, in.At.Point)
	if err != nil {
		return Moment{}, err
	}
	// History follows the replica, and must have what had finished by then.
	if err := r.Replica.Wait(ctx, seq); err != nil {
		return Moment{}, err
	}
	state, err := r.past.state(ctx, seq)
	if err != nil {
		return Moment{}, problem.LogUnavailable(ctx, err)
	}
	m := Moment{View: func(read func(*projection.State)) { read(state) }, Now: in.At.Time, Past: state}
	if m.Now.IsZero() {
		m.Now = state.Time
	}
	return m, nil
}

// SeqOf returns the last event up to a point, which must not be in the future.
func (r *Reader) SeqOf(ctx context.Context, p when.Point) (events.Seq, error) {
	if !p.IsTime() {
		if p.Seq <= r.Replica.Seq() {
			return p.Seq, nil
		}
		end, err := r.ReachEnd(ctx)
		if err != nil {
			return 0, problem.LogUnavailable(ctx, err)
		}
		if p.Seq > end {
			return 0, problem.Invalid("at", "event %d is in the future: the log ends at %d", p.Seq, end)
		}
		return p.Seq, nil
	}
	if time.Until(p.Time) > clockSkew {
		return 0, problem.Invalid("at", "%s is in the future", p)
	}
	seq, err := r.Journal.SeqAt(ctx, p.Time)
	if err != nil {
		return 0, problem.LogUnavailable(ctx, err)
	}
	return seq, nil
}
