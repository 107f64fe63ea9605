package pool

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/live"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// Log is the log, and the replica that follows it.
type Log struct {
	Journal *store.Store
	Replica *replica.Replica
	// Figures is what hosts measure, which is in no event.
	Figures *live.Board
	catchUp singleflight.Group
}

// WriteTime is how long a request waits for a log or a replica that does not move.
const WriteTime = 5 * time.Second

// EndTime is how long a read may take to learn where the log ends. It
// outlasts one request to NATS that gets no answer.
const EndTime = 3 * time.Second

// End returns the last event of the log. Callers that ask together share requests.
func (l *Log) End(ctx context.Context) (events.Seq, error) {
	ask := func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), EndTime)
		defer cancel()
		at, err := l.Journal.Seek(ctx, math.MaxUint64)
		return at.Seq, err
	}
	end, err, shared := l.catchUp.Do("", ask)
	if shared && err == nil {
		// That request may be older than this call. The next cannot be.
		end, err, _ = l.catchUp.Do("", ask)
	}
	seq, _ := end.(events.Seq)
	return seq, err
}

// ReachEnd brings the replica up to the log's end. It comes before an answer
// that something does not exist, which another gateway may just have made.
func (l *Log) ReachEnd(ctx context.Context) (events.Seq, error) {
	ctx, cancel := context.WithTimeout(ctx, WriteTime)
	defer cancel()
	end, err := l.End(ctx)
	if err != nil {
		return 0, err
	}
	return end, l.Replica.Wait(ctx, end)
}

// Await waits until the replica holds an event that is in the log.
func (l *Log) Await(ctx context.Context, seq events.Seq) error {
	if l.Replica.Seq() >= seq {
		return nil
	}
	// A large commit takes a while to apply, and giving up on it would invite a repeat.
	patience, cancel := context.WithTimeout(ctx, 6*WriteTime)
	defer cancel()
	if err := l.Replica.Wait(patience, seq); err == nil || ctx.Err() != nil {
		return err
	}
	return problem.New(http.StatusServiceUnavailable, "event %d is stored, but this server has fallen behind the log and cannot show it yet", seq)
}

// ErrEnough ends a read of the journal that has found what it wants.
var ErrEnough = errors.New("enough")
