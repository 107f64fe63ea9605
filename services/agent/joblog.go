package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/joblog"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// lastLogs is how long a stopping agent goes on writing job event logs.
	lastLogs = 20 * time.Second
	// replayTime is how long a gateway may take to find entries in the log.
	replayTime = 2 * time.Minute
	// keptFiles bounds the logs whose size is remembered.
	keptFiles = 4096
)

// logWriter writes the job event logs that the pool gives this host.
type logWriter struct {
	// owed has a value when there may be entries to write.
	owed chan struct{}
	// flushes asks for an answer once nothing is owed, and used says that anything ever was.
	flushes chan chan error
	used    atomic.Bool
	// receipts are for the batches that the pool does not know to be written.
	receipts []hostapi.JobLogReceipt

	mu    sync.Mutex
	files map[string]logFile
}

// logFile is how this agent left a file. It has no entry of the destination from next on.
type logFile struct {
	to   events.LogDestination
	next events.LogPosition
	size int64
}

func newLogWriter() *logWriter {
	return &logWriter{owed: make(chan struct{}, 1), flushes: make(chan chan error), files: map[string]logFile{}}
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
	retry := retrier{log: s.Logger, what: "get entries for job event logs", quiet: true}
	for {
		select {
		case <-s.logs.owed:
			if err := s.drainJobLogs(ctx); err == nil {
				retry.succeeded()
			} else if retry.pause(ctx, err) {
				s.logs.notify()
			}
		case done := <-s.logs.flushes:
			done <- s.drainJobLogs(ctx)
		case <-ctx.Done():
			return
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
	done := make(chan error, 2)
	defer context.AfterFunc(ctx, func() { done <- ctx.Err() })()
	var err error
	select {
	case s.logs.flushes <- done:
		err = <-done
	case err = <-done:
	}
	if err != nil {
		s.logs.used.Store(false)
		s.Logger.Warn("job event logs may be behind until an agent runs again", "error", err)
	}
}

func (s *session) drainJobLogs(ctx context.Context) error {
	for {
		var next hostapi.JobLogBatches
		err := s.client.JSON(ctx, transport.Request{
			Method: http.MethodPost, Path: s.path("joblogs"), JSON: hostapi.JobLogReceipts{Receipts: s.logs.receipts},
			Repeatable: true, Wait: replayTime, Patience: oneRound,
		}, &next)
		if err != nil {
			return err
		}
		s.logs.receipts = make([]hostapi.JobLogReceipt, len(next.Batches))
		if len(next.Batches) == 0 {
			return nil
		}
		var writing sync.WaitGroup
		for i := range next.Batches {
			writing.Go(func() { s.logs.receipts[i] = s.writeBatch(ctx, &next.Batches[i]) })
		}
		if writing.Wait(); ctx.Err() != nil {
			// A batch may have been cut short.
			s.logs.receipts = nil
			return ctx.Err()
		}
	}
}

func (s *session) writeBatch(ctx context.Context, batch *hostapi.JobLogBatch) hostapi.JobLogReceipt {
	receipt := hostapi.JobLogReceipt{LogDestination: batch.LogDestination, Next: batch.Next}
	who, unknown := s.processes.Account(ctx, batch.Owner)
	// Waiting for locks may cost the other users only so much.
	deadline := time.Now().Add(joblog.LockPatience)
	for _, entries := range joblog.ByPath(batch.Entries) {
		if ctx.Err() != nil {
			break
		}
		err := unknown
		if err == nil {
			err = who.Do(func() error { return s.logs.append(batch, entries, deadline) })
		}
		if err != nil {
			reason := fmt.Sprintf("%s cannot write the job event log %s: %v", s.Name, entries[0].Path, err)
			receipt.Failures = addFailures(receipt.Failures, entries, reason)
		}
	}
	if len(receipt.Failures) > 0 {
		s.Logger.Warn(receipt.Failures[0].Reason, "job", receipt.Failures[0].Job, "owner", batch.Owner)
	}
	return receipt
}

// addFailures joins the failures of consecutive jobs, under the first one's reason.
func addFailures(failures []events.JobLogFailed, entries []api.JobLogEntry, reason string) []events.JobLogFailed {
	for i := range entries {
		job, last := entries[i].Job, len(failures)-1
		switch {
		case last >= 0 && failures[last].Overlaps(job.Target()):
		case last >= 0 && failures[last].Job == events.JobID{Cluster: job.Cluster, Proc: job.Proc - failures[last].Count}:
			failures[last].Count++
		default:
			failures = append(failures, events.JobLogFailed{JobRange: events.JobRange{Job: job, Count: 1}, Reason: reason})
		}
	}
	return failures
}

// append adds a batch's entries for one file. It runs with their owner's rights.
func (w *logWriter) append(batch *hostapi.JobLogBatch, entries []api.JobLogEntry, deadline time.Time) error {
	path := entries[0].Path
	if !filepath.IsAbs(path) {
		return errors.New("the path is relative, and the job has no initial_dir")
	}
	file, err := account.Create(path, joblog.OpenFlags, entries[0].Umask)
	if err != nil {
		return err
	}
	size, err := joblog.Append(file, entries, w.lackedAt(path, batch), deadline)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.files) == keptFiles {
		clear(w.files)
	}
	w.files[path] = logFile{batch.LogDestination, batch.Next, size}
	return nil
}

func (w *logWriter) lackedAt(path string, batch *hostapi.JobLogBatch) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if left, ok := w.files[path]; ok && left.to == batch.LogDestination && left.next.Compare(batch.From) <= 0 {
		return left.size
	}
	return joblog.Unknown
}
