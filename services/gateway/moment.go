package gateway

import (
	"bytes"
	"context"
	"math"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// clockSkew is how far ahead a client's "now" may be.
	clockSkew = 5 * time.Second
	// endTime is how long a read may take to learn where the log ends. It
	// outlasts one request to NATS that gets no answer.
	endTime = 3 * time.Second
)

// moment is the pool now, or as it was.
type moment struct {
	// view shows the state. The present one moves on between calls, and is
	// locked during each.
	view func(func(*projection.State))
	now  time.Time
	// past is nil for the present.
	past *projection.State
}

// atInput is embedded in the input of each route that can look back.
type atInput struct {
	At *point `query:"at" doc:"Answer as the pool would have after this event, or at this time."`
}

type point when.Point

func (p *point) UnmarshalText(text []byte) error {
	// The + of a zone, typed into a URL as it is, arrives as a space.
	if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == 'T' {
		text = bytes.Replace(text, []byte(" "), []byte("+"), 1)
	}
	parsed, err := when.Parse(string(text), time.Now(), time.UTC)
	*p = point(parsed)
	return err
}

func (g *gateway) now() moment { return moment{view: g.Replica.View, now: time.Now()} }

func (g *gateway) at(ctx context.Context, in atInput) (moment, error) {
	if in.At == nil {
		return g.now(), nil
	}
	seq, err := g.seqOf(ctx, when.Point(*in.At))
	if err != nil {
		return moment{}, err
	}
	// History follows the replica, and must have what had finished by then.
	if err := g.Replica.Wait(ctx, seq); err != nil {
		return moment{}, err
	}
	state, err := g.past.state(ctx, seq)
	if err != nil {
		return moment{}, logUnavailable(ctx, err)
	}
	m := moment{view: func(read func(*projection.State)) { read(state) }, now: in.At.Time, past: state}
	if m.now.IsZero() {
		m.now = state.Time
	}
	return m, nil
}

func (g *gateway) seqOf(ctx context.Context, p when.Point) (events.Seq, error) {
	if !p.IsTime() {
		if p.Seq <= g.Replica.Seq() {
			return p.Seq, nil
		}
		end, err := g.reachEnd(ctx)
		if err != nil {
			return 0, logUnavailable(ctx, err)
		}
		if p.Seq > end {
			return 0, invalid("at", "event %d is in the future: the log ends at %d", p.Seq, end)
		}
		return p.Seq, nil
	}
	if time.Until(p.Time) > clockSkew {
		return 0, invalid("at", "%s is in the future", p)
	}
	seq, err := g.Journal.SeqAt(ctx, p.Time)
	if err != nil {
		return 0, logUnavailable(ctx, err)
	}
	return seq, nil
}

// logEnd returns the last event of the log. Callers that ask together share requests.
func (g *gateway) logEnd(ctx context.Context) (events.Seq, error) {
	ask := func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTime)
		defer cancel()
		at, err := g.Journal.Seek(ctx, math.MaxUint64)
		return at.Seq, err
	}
	end, err, shared := g.catchUp.Do("", ask)
	if shared && err == nil {
		// That request may be older than this call. The next cannot be.
		end, err, _ = g.catchUp.Do("", ask)
	}
	seq, _ := end.(events.Seq)
	return seq, err
}

// reachEnd brings the replica up to the log's end. It comes before an answer
// that something does not exist, which another gateway may just have made.
func (g *gateway) reachEnd(ctx context.Context) (events.Seq, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	end, err := g.logEnd(ctx)
	if err != nil {
		return 0, err
	}
	return end, g.Replica.Wait(ctx, end)
}
