package transfer

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// parcel is the small files of a run, which go to the pool in one request. They count as stored, unless that fails.
type parcel struct {
	room    hostapi.Envelope
	files   []hostapi.Enclosure
	digests []events.Digest
	failed  bool
}

func (s *sending) enclose(e api.FileEntry, use url.Values, open func() (io.ReadCloser, error)) error {
	file, err := open()
	if err != nil {
		return err
	}
	defer file.Close()
	content := bytes.NewBuffer(make([]byte, 0, e.Size))
	if err := manifest.Copy(content, file, e); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.parcel
	p.files = append(p.files, hostapi.Enclosure{Content: content.Bytes(), Printed: use.Has("printed"), Copied: use.Has("copied")})
	p.digests, s.progress.stored[e.Digest] = append(p.digests, e.Digest), true
	return nil
}

// post sends a return, with the files that the parcel has.
func (s *sending) post(ctx context.Context, outputs hostapi.Return, delivery *hostapi.Delivery) error {
	if s.parcel != nil {
		outputs.Enclosed, s.parcel.files = s.parcel.files, nil
	}
	err := s.call(ctx, transport.Request{Method: http.MethodPost, Path: s.runPath(s.Run, "outputs"), JSON: outputs, Repeatable: true}, delivery)
	if err != nil && len(outputs.Enclosed) > 0 {
		s.parcel.failed = true
		for _, digest := range s.parcel.digests {
			delete(s.progress.stored, digest)
		}
	}
	return err
}
