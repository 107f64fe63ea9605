package agent

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// retryLogsFor is the age up to which an entry is tried again. A directory may be gone for good.
	retryLogsFor = 7 * 24 * time.Hour
	// mostFailedEntries is how many of a cluster are kept to try again, before it reads no further ahead.
	mostFailedEntries = 10_000
)

// failedWrite is a batch's entries for one file, which refused them.
type failedWrite struct {
	hostapi.JobLogBatch
	reason string
}

// failingLogs is a cluster with files that cannot be written. The pool gets no receipt, so all
// stays owed from the first failure on, while the agent reads ahead for the cluster's other files.
// The writer's lock guards it.
type failingLogs struct {
	// first has each file's first write that failed. The file gets no later entry before these.
	first   map[string]failedWrite
	entries int
	ahead   events.LogPosition
}

func (f *failingLogs) add(failed []failedWrite, ahead events.LogPosition) {
	for _, write := range failed {
		f.first[write.Entries[0].Path] = write
		f.entries += len(write.Entries)
	}
	f.ahead = ahead
}

func worthRetry(entries []api.JobLogEntry) bool {
	return filepath.IsAbs(entries[0].Path) && time.Since(entries[0].Time) < retryLogsFor
}

// retryLogs repeats a cluster's failed writes until one succeeds or is too old. The cluster
// then begins again with what it is owed, and each file takes the entries that it lacks.
func (s *session) retryLogs(ctx context.Context, batch *hostapi.JobLogBatch, failed []failedWrite) {
	w, to, f := s.logs, batch.LogDestination, &failingLogs{first: map[string]failedWrite{}}
	f.add(failed, batch.Next)
	w.mu.Lock()
	w.failing[to] = f
	delete(w.busy, to)
	w.mu.Unlock()
	w.notify()

	pauses := backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, MaxInterval: time.Minute, Multiplier: 1.5, RandomizationFactor: 0.2}
	for over := false; !over && transport.Sleep(ctx, pauses.NextBackOff()) == nil; {
		w.mu.Lock()
		failed = slices.Collect(maps.Values(f.first))
		w.mu.Unlock()
		write := s.logAppender(ctx, to.Owner)
		over = slices.ContainsFunc(failed, func(again failedWrite) bool {
			return ctx.Err() != nil || !worthRetry(again.Entries) || write(&again.JobLogBatch, again.Entries) == nil
		})
	}
	w.mu.Lock()
	delete(w.failing, to)
	w.mu.Unlock()
	w.notify()
}

// writeAhead writes a batch to those of a cluster's files that have not failed.
func (s *session) writeAhead(ctx context.Context, batch *hostapi.JobLogBatch, f *failingLogs) {
	w, all := s.logs, batch.Entries
	w.mu.Lock()
	batch.Entries = slices.DeleteFunc(slices.Clone(all), func(e api.JobLogEntry) bool { return f.first[e.Path].reason != "" })
	w.mu.Unlock()
	_, failed := s.writeBatch(ctx, batch)

	w.mu.Lock()
	defer w.mu.Unlock()
	f.add(failed, batch.Next)
	// A large submission takes several batches, and the jobs of each are held alike.
	receipt := hostapi.JobLogReceipt{LogDestination: batch.LogDestination}
	for i := range all {
		if reason := f.first[all[i].Path].reason; reason != "" && all[i].Code == api.LogSubmit {
			receipt.Failures = addFailures(receipt.Failures, all[i:i+1], reason)
		}
	}
	if len(receipt.Failures) > 0 {
		w.receipts = append(w.receipts, receipt)
	}
	delete(w.busy, batch.LogDestination)
	w.notify()
}
