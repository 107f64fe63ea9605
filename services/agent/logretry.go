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
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// retryLogsFor is the age up to which an entry is tried again. A directory may be gone for good.
	retryLogsFor = 7 * 24 * time.Hour
	// mostFailedEntries is how many of a cluster are kept to try again, before it reads no further ahead.
	mostFailedEntries = 10_000
)

// failingLogs is a cluster with files that stall or cannot be written. The pool gets no receipt, so
// all stays owed from the first failure on, while the agent reads ahead for the cluster's other files.
// The writer's lock guards it.
type failingLogs struct {
	// first has each file's first write that failed. The file gets no later entry before these.
	first   map[string]logWrite
	entries int
	// ahead is where to read on. Every other file has, or is being given, all entries before it.
	ahead      events.LogPosition
	hasStalled bool
	// news has a value when there is a reason to try again at once.
	news chan struct{}
}

// readAhead is a request for a failing cluster's entries.
type readAhead struct {
	of   *failingLogs
	from events.LogPosition
}

func (f *failingLogs) wake() {
	select {
	case f.news <- struct{}{}:
	default:
	}
}

func (f *failingLogs) add(failed []logWrite) {
	for i := range failed {
		write := &failed[i]
		f.first[write.path()], f.entries = *write, f.entries+len(write.Entries)
		if write.stalled() {
			f.hasStalled = true
			f.wake() // It may have ended by now.
		}
	}
}

// tried takes in a retry. A file that is past its write goes on from there, and the others take what they lack.
func (f *failingLogs) tried(write *logWrite) {
	if write.err != nil && write.worthRetry() {
		f.first[write.path()] = *write
		return
	}
	delete(f.first, write.path())
	if f.entries -= len(write.Entries); write.Next.Compare(f.ahead) < 0 {
		f.ahead = write.Next
	}
}

func (w *logWrite) worthRetry() bool {
	return w.stalled() || filepath.IsAbs(w.path()) && time.Since(w.Entries[0].Time) < retryLogsFor
}

// unblocked says that one of an owner's calls has ended after it had stalled.
func (w *logWriter) unblocked(owner events.UserName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for to, f := range w.failing {
		if to.Owner == owner && f.hasStalled {
			f.wake()
		}
	}
}

// retryLogs repeats a cluster's failed writes until each has succeeded or is too old.
func (s *session) retryLogs(ctx context.Context, batch *hostapi.JobLogBatch, failed []logWrite) {
	w, to := s.logs, batch.LogDestination
	f := &failingLogs{first: map[string]logWrite{}, ahead: batch.Next, news: make(chan struct{}, 1)}
	f.add(failed)
	w.mu.Lock()
	w.failing[to] = f
	delete(w.busy, to)
	w.mu.Unlock()
	w.notify()

	pauses := backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, MaxInterval: time.Minute, Multiplier: 1.5, RandomizationFactor: 0.2}
	for over := false; !over; {
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-f.news:
		case <-ctx.Done():
		}
		w.mu.Lock()
		failed = slices.Collect(maps.Values(f.first))
		w.mu.Unlock()
		if s.writeLogs(ctx, to.Owner, failed); ctx.Err() != nil {
			return
		}
		over = s.takeRetries(to, f, failed)
	}
}

// takeRetries reports whether no file is behind any more, and then has the receipt sent.
func (s *session) takeRetries(to events.LogDestination, f *failingLogs, writes []logWrite) (over bool) {
	w := s.logs
	w.mu.Lock()
	defer w.mu.Unlock()
	behind, givenUp := len(f.first), hostapi.JobLogReceipt{LogDestination: to}
	for i := range writes {
		write := &writes[i]
		if f.tried(write); write.err != nil && !write.worthRetry() {
			givenUp.Failures = addFailures(givenUp.Failures, write.Entries, s.logReason(write))
		}
	}
	if len(givenUp.Failures) > 0 {
		w.receipts = append(w.receipts, givenUp)
	}
	if over = len(f.first) == 0 && !w.busy[to]; over {
		delete(w.failing, to)
		w.receipts = append(w.receipts, hostapi.JobLogReceipt{LogDestination: to, Next: f.ahead})
	}
	if over || len(f.first) < behind {
		w.notify()
	}
	return over
}

// writeAhead writes a batch to those of a cluster's files that have not failed.
func (s *session) writeAhead(ctx context.Context, batch *hostapi.JobLogBatch, read readAhead) {
	w, f, to := s.logs, read.of, batch.LogDestination
	// A large submission takes several batches, and the jobs of each are held alike.
	var refused []events.JobLogFailed
	refuse := func(write *logWrite, entry []api.JobLogEntry) {
		if entry[0].Code == api.LogSubmit && !write.stalled() {
			refused = addFailures(refused, entry, s.logReason(write))
		}
	}
	all := batch.Entries
	batch.Entries = nil
	w.mu.Lock()
	// A file that has caught up since the request needs earlier entries first.
	if w.failing[to] == f && f.ahead == read.from {
		f.ahead = batch.Next
		for i := range all {
			if write, behind := f.first[all[i].Path]; behind {
				refuse(&write, all[i:i+1])
			} else {
				batch.Entries = append(batch.Entries, all[i])
			}
		}
	}
	w.mu.Unlock()
	_, failed := s.writeBatch(ctx, batch)
	if ctx.Err() != nil {
		return // It stays busy, so what was cut short gets no receipt.
	}
	for i := range failed {
		for at := range failed[i].Entries {
			refuse(&failed[i], failed[i].Entries[at:at+1])
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if f.add(failed); len(f.first) == 0 {
		f.wake()
	}
	if len(refused) > 0 {
		w.receipts = append(w.receipts, hostapi.JobLogReceipt{LogDestination: to, Failures: refused})
	}
	delete(w.busy, to)
	w.notify()
}
