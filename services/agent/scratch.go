package agent

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"

	"github.com/roost-sched/roost/services/internal/hostapi"
)

// sendScratch sends a file of a running job, or the end of it.
func (s *session) sendScratch(ctx context.Context, call *hostapi.ScratchCall, t *tunnel) (err error) {
	j, _ := s.jobOf(call.Run)
	if j == nil {
		return refusal(http.StatusTooEarly, "the job has no process on %s yet, or none any more", s.Name)
	}
	var file *os.File
	if call.Stream != "" {
		file, err = j.Output(call.Stream)
	} else {
		file, err = j.OpenFile(ctx, call.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return refusal(http.StatusNotFound, "the job has no file %s%s on %s", call.Path, call.Stream, s.Name)
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var offset int64
	if call.Last > 0 {
		offset = max(info.Size()-call.Last, 0)
	}
	var gone <-chan struct{}
	if call.Follow {
		gone = j.Gone()
	}
	if err := t.accept(); err != nil {
		return err
	}
	return tail(ctx, t, file, offset, gone)
}
