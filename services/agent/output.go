package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// mostReaders bounds the reads of one owner's files that are under way. Each that a dead mount blocks takes a thread.
const mostReaders = 1024

// serveReader serves a read of a run's files or, with a run of 0, of an owner's.
func (s *session) serveReader(id hostapi.RunID, owner events.UserName, serve func() error) error {
	s.mu.Lock()
	if r := s.runs[id]; r != nil && r.task != nil {
		owner = r.task.Owner
	} else if u := s.unsentRuns[id]; u != nil && u.Outputs != nil {
		owner = u.Outputs.Owner
	}
	s.mu.Unlock()
	if !s.readers.enter(owner, mostReaders) {
		return refusal(http.StatusServiceUnavailable, "%d reads of the files of %s are under way on %s, or blocked", mostReaders, owner, s.Name)
	}
	defer s.readers.leave(owner)
	return serve()
}

// sendOutput sends what a job printed, to a file on this host or to its spool.
func (s *session) sendOutput(ctx context.Context, call *hostapi.OutputCall, t *tunnel) error {
	var file *os.File
	var gone <-chan struct{}
	if call.Run == 0 {
		var err error
		if file, err = s.processes.OpenOutput(ctx, call.Owner, call.Path); errors.Is(err, fs.ErrNotExist) {
			return refusal(http.StatusNotFound, "the file %s is not on %s", call.Path, s.Name)
		} else if err != nil {
			return refusal(http.StatusConflict, "on %s: %v", s.Name, err)
		}
	} else {
		j, starting := s.jobOf(call.Run)
		if starting && !call.Follow {
			return t.accept()
		}
		if j != nil {
			file, _ = j.Output(call.Stream)
		} else if left := s.outputsOf(call.Run); left != nil {
			var err error
			if file, err = s.processes.OpenPrinted(ctx, left, call.Stream); file == nil && err == nil {
				return t.accept()
			}
		}
		if file == nil {
			return refusal(http.StatusTooEarly, "%s cannot read the job's %s now", s.Name, call.Stream)
		}
		if call.Follow && j != nil {
			gone = j.Gone()
		}
	}
	defer file.Close()
	if call.Last > 0 {
		size, _ := file.Seek(0, io.SeekEnd) // What has no end is read from its start.
		call.Offset = max(size-call.Last, 0)
	}
	if err := t.accept(); err != nil {
		return err
	}
	return tail(ctx, t, file, call.Offset, gone)
}

// jobOf returns a run's job, or nil if it has not started or is over.
func (s *session) jobOf(id hostapi.RunID) (j *execute.Job, starting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.runs[id]
	if r == nil {
		return nil, false
	}
	j, _ = r.job.(*execute.Job)
	return j, r.job == nil && !r.over
}

// tail copies a file from an offset, and what is added to it until gone is
// closed. With a nil channel it copies only what is there.
func tail(ctx context.Context, w io.Writer, file *os.File, offset int64, gone <-chan struct{}) error {
	// It looks again and again, because inotify sees nothing of other hosts' writes over NFS.
	const eager, relaxed = 10 * time.Millisecond, 200 * time.Millisecond
	for pause, size := eager, int64(0); ; pause = min(2*pause, relaxed) {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if info.Size() < size {
			offset = 0 // The job has truncated it.
		}
		if size = info.Size(); size > offset {
			n, err := io.Copy(w, io.NewSectionReader(file, offset, size-offset))
			if err != nil {
				return err
			}
			offset, pause = offset+n, eager
		}
		if gone == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-gone:
			gone = nil
		case <-time.After(pause):
		}
	}
}
