package agent

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// lastLogs is how long a stopping agent goes on writing job event logs.
	lastLogs = 20 * time.Second
	// replayTime is how long a gateway may take to find entries in the log.
	replayTime = 2 * time.Minute
	// mostBusy bounds the clusters with stalled logs whose entries are kept in memory.
	mostBusy = 1024
)

// logWriter writes the job event logs that the pool gives this host. Each destination goes at its own pace.
type logWriter struct {
	// owed has a value when there may be entries to write.
	owed chan struct{}
	// flushes has channels to close once nothing is owed but to stalled logs, and used says that anything ever was.
	flushes chan chan struct{}
	used    atomic.Bool
	files   logFiles

	mu sync.Mutex
	// busy has the destinations of the batches that are being written.
	busy map[events.LogDestination]bool
	// receipts are for the batches that the pool does not know to be written.
	receipts []hostapi.JobLogReceipt
	// failing has the clusters with a file that has stalled or is being tried again.
	failing map[events.LogDestination]*failingLogs
}

func newLogWriter() *logWriter {
	return &logWriter{
		owed: make(chan struct{}, 1), flushes: make(chan chan struct{}), busy: map[events.LogDestination]bool{},
		failing: map[events.LogDestination]*failingLogs{},
		files:   logFiles{left: map[string]logFile{}},
	}
}

func (w *logWriter) notify() {
	w.used.Store(true)
	select {
	case w.owed <- struct{}{}:
	default:
	}
}

// writeJobLogs writes whenever entries are owed, until ctx ends.
func (s *session) writeJobLogs(ctx context.Context) {
	var writing sync.WaitGroup
	defer writing.Wait()
	retry := retrier{log: s.Logger, what: "get entries for job event logs", quiet: true}
	var flushed []chan struct{}
	for {
		select {
		case <-s.logs.owed:
		case done := <-s.logs.flushes:
			flushed = append(flushed, done)
		case <-ctx.Done():
			return
		}
		idle, err := s.fetchJobLogs(ctx, &writing)
		switch {
		case err == nil:
			retry.succeeded()
		case len(flushed) > 0:
			s.logsBehind(err)
		case retry.pause(ctx, err):
			s.logs.notify()
		}
		if idle || err != nil {
			for _, done := range flushed {
				close(done)
			}
			flushed = nil
		}
	}
}

// flushJobLogs returns once all that is owed is written, or that takes too long.
func (s *session) flushJobLogs(ctx context.Context) {
	if s.processes == nil || !s.logs.used.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastLogs)
	defer cancel()
	done := make(chan struct{})
	select {
	case s.logs.flushes <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
		s.logsBehind(ctx.Err())
	}
}

func (s *session) logsBehind(cause error) {
	s.logs.used.Store(false)
	s.Logger.Warn("job event logs may be behind until an agent runs again", "error", cause)
}

// fetchJobLogs hands in the receipts, and begins the next batches. Idle says that only stalled logs are left.
func (s *session) fetchJobLogs(ctx context.Context, writing *sync.WaitGroup) (idle bool, _ error) {
	w := s.logs
	w.mu.Lock()
	sent := hostapi.JobLogReceipts{Receipts: slices.Clip(w.receipts), Busy: slices.Collect(maps.Keys(w.busy))}
	// A retry may succeed during the call, and the answer is still to the question that was asked.
	asked, kept := map[events.LogDestination]readAhead{}, len(w.busy)
	for to, f := range w.failing {
		if f.entries >= mostFailedEntries {
			sent.Busy = append(sent.Busy, to)
		}
		if f.hasStalled {
			kept++
		}
		asked[to], sent.Ahead = readAhead{f, f.ahead}, append(sent.Ahead, hostapi.JobLogPlace{LogDestination: to, From: f.ahead})
	}
	sent.TakesStalled = kept < mostBusy
	w.mu.Unlock()
	var next hostapi.JobLogBatches
	err := s.client.JSON(ctx, transport.Request{
		Method: http.MethodPost, Path: s.path("joblogs"), JSON: sent, Repeatable: true, Wait: replayTime, Patience: oneRound,
	}, &next)
	if err != nil {
		return false, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.receipts = w.receipts[len(sent.Receipts):]
	for i := range next.Batches {
		batch := &next.Batches[i]
		w.busy[batch.LogDestination] = true
		writing.Go(func() {
			if read, ok := asked[batch.LogDestination]; ok {
				s.writeAhead(ctx, batch, read)
				return
			}
			switch receipt, failed := s.writeBatch(ctx, batch); {
			case ctx.Err() != nil: // A batch that was cut short gets no receipt.
			case batch.Cluster != 0 && len(failed) > 0:
				s.retryLogs(ctx, batch, failed)
			default:
				w.finish(receipt)
			}
		})
		if batch.Cluster != 0 {
			w.notify() // It may take long, and an answer has room for only so many.
		}
	}
	return len(next.Batches) == 0 && !slices.ContainsFunc(sent.Busy, func(to events.LogDestination) bool { return to.Cluster == 0 }), nil
}

func (w *logWriter) finish(receipt hostapi.JobLogReceipt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.busy, receipt.LogDestination)
	w.receipts = append(w.receipts, receipt)
	w.notify()
}
