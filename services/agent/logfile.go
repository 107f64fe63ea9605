package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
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
	// headStart is how long a file has to be written before the next one begins.
	headStart = 25 * time.Millisecond
)

var errStalled = errors.New("its filesystem does not answer")

// logFiles is what this agent knows of the files of job event logs.
type logFiles struct {
	calls logCalls

	mu   sync.Mutex
	left map[string]logFile
}

// logFile is how this agent left a file. It has no entry of the destination from next on.
type logFile struct {
	to   events.LogDestination
	next events.LogPosition
	size int64
}

// logWrite is a batch's entries for one file, and how the last try to add them went.
type logWrite struct {
	hostapi.JobLogBatch
	err error
	// late is that try, if it has stalled and may yet end.
	late *logCall
}

func (w *logWrite) path() string { return w.Entries[0].Path }

func (w *logWrite) stalled() bool { return errors.Is(w.err, errStalled) }

func (s *session) logReason(w *logWrite) string {
	return fmt.Sprintf("%s cannot write the job event log %s: %v", s.Name, w.path(), w.err)
}

// writeBatch names the clusters of the writes that stalled or failed, and returns those that are worth another try.
func (s *session) writeBatch(ctx context.Context, batch *hostapi.JobLogBatch) (receipt hostapi.JobLogReceipt, failed []logWrite) {
	var writes []logWrite
	for _, entries := range joblog.ByPath(batch.Entries) {
		writes = append(writes, logWrite{JobLogBatch: hostapi.JobLogBatch{LogDestination: batch.LogDestination, From: batch.From, Next: batch.Next, Entries: entries}})
	}
	s.writeLogs(ctx, batch.Owner, writes)

	receipt = hostapi.JobLogReceipt{LogDestination: batch.LogDestination, Next: batch.Next}
	stalled, refused := map[events.ClusterID]bool{}, map[events.ClusterID]bool{}
	for i := range writes {
		write := &writes[i]
		if write.err == nil || ctx.Err() != nil {
			continue
		}
		reason := s.logReason(write)
		if write.stalled() {
			if len(stalled) == 0 {
				s.Logger.Warn(reason, "owner", batch.Owner)
			}
			receipt.Stalls = addStalls(receipt.Stalls, stalled, write.Entries, hostapi.JobLogStall{Reason: reason})
		} else if receipt.Failures = addFailures(receipt.Failures, write.Entries, reason); write.worthRetry() {
			receipt.Stalls = addStalls(receipt.Stalls, refused, write.Entries, hostapi.JobLogStall{Reason: reason, Failed: true})
		}
		if write.worthRetry() {
			failed = append(failed, *write)
		}
	}
	if len(receipt.Failures) > 0 {
		s.Logger.Warn(receipt.Failures[0].Reason, "job", receipt.Failures[0].Job, "owner", batch.Owner)
	}
	return receipt, failed
}

// writeLogs tries each write with an owner's rights, and returns once all have ended or stalled.
// One whose last try has stalled is not repeated, or a file that is only slow would never be done.
func (s *session) writeLogs(ctx context.Context, owner events.UserName, writes []logWrite) {
	who, unknown := s.processes.Account(ctx, owner)
	// Waiting for locks may cost the owner's other logs only so much.
	deadline := time.Now().Add(joblog.LockPatience)
	var writing sync.WaitGroup
	defer writing.Wait()
	for i := range writes {
		switch write := &writes[i]; {
		case write.late != nil && write.late.ended():
			write.err, write.late = write.late.err, nil
		case write.late != nil:
		case unknown != nil || ctx.Err() != nil:
			write.err = cmp.Or(unknown, ctx.Err())
		default:
			batch, done := write.JobLogBatch, make(chan struct{})
			add := func() error { return who.Do(func() error { return s.logs.files.append(&batch, deadline) }) }
			writing.Go(func() {
				defer close(done)
				write.late, write.err = s.logs.call(ctx, ownedPath{owner, write.path()}, add)
			})
			select {
			case <-done:
			case <-time.After(headStart):
			}
		}
	}
}

// call has a goroutine of its own do the work, since that may never return. It returns a call that it has left behind.
func (w *logWriter) call(ctx context.Context, file ownedPath, work func() error) (late *logCall, _ error) {
	for {
		call, mine := w.files.calls.begin(file)
		stalls := call.began.Add(stallTime)
		if mine {
			go func() {
				if w.files.calls.end(file, call, work()); !time.Now().Before(stalls) {
					w.unblocked(file.owner)
				}
			}()
		} else if !time.Now().Before(stalls) {
			return nil, errStalled
		}
		select {
		case <-call.done:
			if mine {
				return nil, call.err
			}
		case <-time.After(time.Until(stalls)):
			if mine {
				return call, errStalled
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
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

// append adds a batch whose entries are all for one file. It runs with their owner's rights.
func (w *logFiles) append(batch *hostapi.JobLogBatch, deadline time.Time) error {
	entries, path := batch.Entries, batch.Entries[0].Path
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
