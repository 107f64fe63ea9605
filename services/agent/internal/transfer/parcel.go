package transfer

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"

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

// post has send take the files that the parcel has, if there is one.
func (s *sending) post(send func([]hostapi.Enclosure) error) error {
	p := s.parcel
	if p == nil {
		return send(nil)
	}
	err := send(p.files)
	if p.failed = p.failed || err != nil && len(p.files) > 0; p.failed {
		for _, digest := range p.digests {
			delete(s.progress.stored, digest)
		}
	}
	p.files = nil
	return err
}

// sacks has one request in flight for the parcels of an owner's runs that return nothing. Those that come
// meanwhile share the next. Owners have their own, since the pool may be slow to find room for one.
type sacks struct {
	inFlight chan struct{}

	mu   sync.Mutex
	open *sack
}

type sack struct {
	files []hostapi.Enclosure
	room  hostapi.Envelope
	// err is set once sent is closed.
	sent chan struct{}
	err  error
}

// add returns the sack that has the files, which fit an empty one.
func (s *sacks) add(files []hostapi.Enclosure) *sack {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.open == nil || !s.open.room.AdmitAll(files) {
		s.open = &sack{sent: make(chan struct{})}
	}
	s.open.files = append(s.open.files, files...)
	return s.open
}

func (s *sacks) seal(full *sack) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == full {
		s.open = nil
	}
}

func (m *Mover) sacksOf(owner events.UserName) *sacks {
	m.sacking.Lock()
	defer m.sacking.Unlock()
	if m.sacks[owner] == nil {
		m.sacks[owner] = &sacks{inFlight: make(chan struct{}, 1)}
	}
	return m.sacks[owner]
}

// storeTogether tries once. Its error may be about another run's files.
func (m *Mover) storeTogether(ctx context.Context, owner events.UserName, files []hostapi.Enclosure) error {
	queue := m.sacksOf(owner)
	ours := queue.add(files)
	select {
	case <-ours.sent:
		return ours.err
	case <-ctx.Done():
		return ctx.Err()
	case queue.inFlight <- struct{}{}:
		defer func() { <-queue.inFlight }()
	}
	select {
	case <-ours.sent:
	default:
		queue.seal(ours)
		ours.err = m.Client.JSON(ctx, transport.Request{
			Method: http.MethodPost, Path: "/v1/hosts/" + url.PathEscape(string(m.Host)) + "/files", JSON: hostapi.Parcel{Owner: owner, Enclosed: ours.files}, Repeatable: true, Patience: oneRound,
		}, nil)
		close(ours.sent)
	}
	return ours.err
}
