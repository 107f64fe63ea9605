package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/joblog"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// keptFiles bounds the logs whose size is remembered.
	keptFiles = 4096
	// stallTime is how long one log may hold up its owner's others.
	stallTime = joblog.LockPatience + 500*time.Millisecond
)

var errStalled = errors.New("its filesystem does not answer")

// logFiles is what this agent knows of the files of job event logs.
type logFiles struct {
	mu      sync.Mutex
	left    map[string]logFile
	writing map[ownedPath]*logWrite
}

// logFile is how this agent left a file. It has no entry of the destination from next on.
type logFile struct {
	to   events.LogDestination
	next events.LogPosition
	size int64
}

type ownedPath struct {
	owner events.UserName
	path  string
}

// logWrite is a write that is under way. Its error is set when done is closed.
type logWrite struct {
	began time.Time
	done  chan struct{}
	err   error
}

// writeBatch leaves out the clusters whose logs stall, and names them. The batch of such a cluster waits for its files.
// It names the clusters of the writes that failed too, and returns those that are worth another try.
func (s *session) writeBatch(ctx context.Context, batch *hostapi.JobLogBatch) (receipt hostapi.JobLogReceipt, failed []failedWrite) {
	receipt = hostapi.JobLogReceipt{LogDestination: batch.LogDestination, Next: batch.Next}
	write := s.logAppender(ctx, batch.Owner)
	stalled, refused := map[events.ClusterID]bool{}, map[events.ClusterID]bool{}
	for _, entries := range joblog.ByPath(batch.Entries) {
		if ctx.Err() != nil || !slices.ContainsFunc(entries, func(e api.JobLogEntry) bool { return !stalled[e.Job.Cluster] }) {
			continue
		}
		err := write(batch, entries)
		if err == nil || ctx.Err() != nil {
			continue
		}
		reason := fmt.Sprintf("%s cannot write the job event log %s: %v", s.Name, entries[0].Path, err)
		if errors.Is(err, errStalled) {
			s.Logger.Warn(reason, "owner", batch.Owner)
			receipt.Stalls = addStalls(receipt.Stalls, stalled, entries, hostapi.JobLogStall{Reason: reason})
			continue
		}
		receipt.Failures = addFailures(receipt.Failures, entries, reason)
		if worthRetry(entries) {
			receipt.Stalls = addStalls(receipt.Stalls, refused, entries, hostapi.JobLogStall{Reason: reason, Failed: true})
			failed = append(failed, failedWrite{hostapi.JobLogBatch{LogDestination: batch.LogDestination, From: batch.From, Next: batch.Next, Entries: entries}, reason})
		}
	}
	if len(receipt.Failures) > 0 {
		s.Logger.Warn(receipt.Failures[0].Reason, "job", receipt.Failures[0].Job, "owner", batch.Owner)
	}
	return receipt, failed
}

// logAppender returns a function that adds a batch's entries for one file, with an owner's rights.
func (s *session) logAppender(ctx context.Context, owner events.UserName) func(*hostapi.JobLogBatch, []api.JobLogEntry) error {
	who, unknown := s.processes.Account(ctx, owner)
	// Waiting for locks may cost the owner's other logs only so much.
	deadline := time.Now().Add(joblog.LockPatience)
	return func(batch *hostapi.JobLogBatch, entries []api.JobLogEntry) error {
		if unknown != nil {
			return unknown
		}
		return s.writeLog(ctx, batch, entries[0].Path, func() error {
			return who.Do(func() error { return s.logs.files.append(batch, entries, deadline) })
		})
	}
}

// writeLog has a goroutine of its own call write, once no other is at the file, since it may never return.
func (s *session) writeLog(ctx context.Context, batch *hostapi.JobLogBatch, path string, write func() error) error {
	file := ownedPath{batch.Owner, path}
	for {
		under, mine := s.logs.files.claim(file)
		if mine {
			go func() {
				defer s.logs.files.release(file, under)
				defer s.fileCalls.add(batch.Owner, -1)
				if under.err = errStalled; s.fileCalls.add(batch.Owner, 1) <= mostFileCalls || batch.Cluster != 0 {
					under.err = write()
				}
			}()
		}
		var stall <-chan time.Time
		if batch.Cluster == 0 {
			stall = time.After(time.Until(under.began.Add(stallTime)))
		}
		select {
		case <-under.done:
			if mine {
				return under.err
			}
		case <-stall:
			return errStalled
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// claim returns the write that is under way, or else a new one.
func (w *logFiles) claim(file ownedPath) (under *logWrite, mine bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if mine = w.writing[file] == nil; mine {
		w.writing[file] = &logWrite{began: time.Now(), done: make(chan struct{})}
	}
	return w.writing[file], mine
}

func (w *logFiles) release(file ownedPath, under *logWrite) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.writing, file)
	close(under.done)
}

func addStalls(stalls []hostapi.JobLogStall, known map[events.ClusterID]bool, entries []api.JobLogEntry, stall hostapi.JobLogStall) []hostapi.JobLogStall {
	for i := range entries {
		if stall.Cluster = entries[i].Job.Cluster; !known[stall.Cluster] {
			stalls, known[stall.Cluster] = append(stalls, stall), true
		}
	}
	return stalls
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
func (w *logFiles) append(batch *hostapi.JobLogBatch, entries []api.JobLogEntry, deadline time.Time) error {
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
	if len(w.left) == keptFiles {
		clear(w.left)
	}
	// A stalled cluster and the others that share its file are at different places.
	next := batch.Next
	if old := w.left[path]; old.to == batch.Whole() && old.next.Compare(next) > 0 {
		next = old.next
	}
	w.left[path] = logFile{batch.Whole(), next, size}
	return nil
}

func (w *logFiles) lackedAt(path string, batch *hostapi.JobLogBatch) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if left, ok := w.left[path]; ok && left.to == batch.Whole() && left.next.Compare(batch.From) <= 0 {
		return left.size
	}
	return joblog.Unknown
}
