package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat"
)

// boundary is the end of a commit, with the time of its last event.
type boundary struct {
	logformat.Position
	time time.Time
}

// Seek returns the last end of a commit at or before seq.
func (s *Store) Seek(ctx context.Context, seq events.Seq) (logformat.Position, error) {
	return s.search(ctx, func(b boundary) bool { return b.Seq <= seq })
}

// SeqAt returns the last event at or before t, or 0 if the log starts later.
func (s *Store) SeqAt(ctx context.Context, t time.Time) (events.Seq, error) {
	at, err := s.search(ctx, func(b boundary) bool { return !b.time.After(t) })
	if err != nil {
		return 0, err
	}
	// The next commit ends after t, but may begin before it.
	seq, found := at.Seq, errors.New("found")
	err = s.Read(ctx, at, func(c *logformat.Commit) error {
		evs, err := c.Events()
		if err != nil {
			return err
		}
		for i := 0; i < len(evs) && !evs[i].Time.After(t); i++ {
			seq = evs[i].Seq
		}
		return found
	})
	if errors.Is(err, found) {
		return seq, nil
	}
	return seq, err
}

// search returns the last boundary that is early, given that all the early ones come first.
func (s *Store) search(ctx context.Context, early func(boundary) bool) (logformat.Position, error) {
	high, err := s.tail(ctx)
	if err != nil {
		return logformat.Position{}, err
	}
	var best logformat.Position
	// Most searches are for the present, so the first probe is at the end.
	for low, probe := uint64(0), high; low < high; probe = low + (high-low+1)/2 {
		b, err := s.boundaryBy(ctx, probe)
		if err != nil {
			return logformat.Position{}, err
		}
		if b.Message == 0 || early(b) {
			best, low = b.Position, probe
		} else {
			high = b.Message - 1
		}
	}
	return best, nil
}

// boundaryBy returns the last commit that ends at or before a message.
func (s *Store) boundaryBy(ctx context.Context, seq uint64) (boundary, error) {
	for seq > 0 {
		var message []byte
		err := retryBriefly(ctx, func(ctx context.Context) (err error) {
			message, err = s.message(ctx, seq)
			return err
		})
		if err != nil {
			return boundary{}, err
		}
		h, _, err := logformat.CutHeader(message)
		if err != nil {
			return boundary{}, fmt.Errorf("message %d of the log: %w", seq, err)
		}
		if h.Final() {
			return boundary{logformat.Position{Seq: h.Last, Message: seq, Hash: h.Hash}, h.Time}, nil
		}
		seq -= min(seq, uint64(h.Part))
	}
	return boundary{}, nil
}

// end returns the end of the last commit, and the stream's last message.
func (s *Store) end(ctx context.Context) (end logformat.Position, tail uint64, err error) {
	if tail, err = s.tail(ctx); err != nil {
		return logformat.Position{}, 0, err
	}
	b, err := s.boundaryBy(ctx, tail)
	return b.Position, tail, err
}
