package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Stream sends what a run prints to a spool as it comes, until ctx ends, or gone is closed and all is sent.
// A failure loses nothing: it goes on later, and the whole stream follows with the outputs.
func (m *Mover) Stream(ctx context.Context, run hostapi.RunID, stream hostapi.Stream, spool *os.File, gone <-chan struct{}) {
	const pace, afterFailure = 500 * time.Millisecond, 3 * time.Second
	var offset int64
	for begun, last := false, false; ; {
		info, err := spool.Stat()
		if err != nil {
			return
		}
		if info.Size() < offset {
			offset, begun = 0, false // The job has truncated it.
		}
		pause := pace
		if size := min(info.Size()-offset, hostapi.MaxAppend); size > 0 || !begun {
			switch err := m.sendPrinted(ctx, run, stream, io.NewSectionReader(spool, offset, size)); {
			case transport.Status(err) == http.StatusGone:
				return
			case errors.As(err, new(*hostapi.Fault)):
				offset, begun, pause = 0, false, afterFailure
			case err != nil:
				pause = afterFailure
			default:
				if offset, begun = offset+size, true; offset < info.Size() {
					continue
				}
			}
		}
		if last {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-gone:
			last = true
		case <-time.After(pause):
		}
	}
}

func (m *Mover) sendPrinted(ctx context.Context, run hostapi.RunID, stream hostapi.Stream, part *io.SectionReader) error {
	_, offset, size := part.Outer()
	request := transport.Request{
		Method: http.MethodPost, Path: m.runPath(run, "printed"), Repeatable: true, Patience: oneRound, Length: size,
		Query: url.Values{"stderr": {strconv.FormatBool(stream == hostapi.Stderr)}, "offset": {strconv.FormatInt(offset, 10)}},
	}
	if size > 0 {
		request.Body = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(part, 0, size)), nil }
	}
	var delivery hostapi.Delivery
	if err := m.Client.JSON(ctx, request, &delivery); err != nil || delivery.Fault == nil {
		return err
	}
	return delivery.Fault
}

// Append does what such a call asks of the submitter's side. It calls accept before it uses the tunnel.
func (m *Mover) Append(ctx context.Context, who *account.Account, call *hostapi.AppendCall, tunnel io.ReadWriter, accept func() error) error {
	if err := accept(); err != nil {
		return err
	}
	text := make([]byte, min(max(call.Size, 0), hostapi.MaxAppend))
	if _, err := io.ReadFull(tunnel, text); err != nil {
		return err
	}
	err := who.Do(func() error { return appendTo(ctx, call, text) })
	return json.NewEncoder(tunnel).Encode(hostapi.Delivery{Delivered: err == nil, Fault: m.fault(who, err)})
}

// appendTo treats the file as the delivery of the whole stream will: it writes through no symlink.
func appendTo(ctx context.Context, call *hostapi.AppendCall, text []byte) error {
	if old, err := os.Lstat(call.Path); err == nil && old.Mode().Type() == os.ModeSymlink {
		_ = os.Remove(call.Path) // Opening it says what is wrong.
	}
	file, err := account.Create(call.Path, os.O_WRONLY|syscall.O_NOFOLLOW, call.Umask)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	// A call that was blocked for long must not touch what has been delivered since.
	switch err = cmp.Or(err, ctx.Err()); {
	case err != nil:
	case !info.Mode().IsRegular() || info.Size() < call.Offset:
		err = errors.New("it is not the file that was being written")
	case call.Offset == 0:
		err = file.Truncate(0)
	}
	if err == nil {
		_, err = file.WriteAt(text, call.Offset)
	}
	return cmp.Or(err, file.Close())
}
