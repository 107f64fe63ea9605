package transfer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Opener opens one of a run's streams. It returns nil for one that is empty.
type Opener func(hostapi.Stream) (*os.File, error)

// Sent is what [Mover.Send] has stored, and its size.
type Sent struct {
	events.Artifacts
	Size int64
}

// progress is what the pool has of a run's outputs.
type progress struct {
	stored map[events.Digest]bool
	// delivery answered the return of this manifest.
	returned events.Digest
	delivery hostapi.Delivery
	// exported says that the output_destination has them all.
	exported bool
}

// sending is one try at a run's outputs.
type sending struct {
	*Mover
	*Outputs
	who       *account.Account
	artifacts events.Artifacts
	size      int64

	mu sync.Mutex
	// fault is the first failure that another try would not mend, and noRoom the first that it might.
	fault, noRoom error
	// parcel, if set, gathers the small files, which then go with the return.
	parcel *parcel
}

// Send stores a run's outputs in the pool, and has them written on the submitter's
// side. It goes on past one that fails, and returns the first such failure. If
// ctx ends or the pool lacks room, those of a finished job are unsent, and Send may be called again.
func (m *Mover) Send(ctx context.Context, o *Outputs, who *account.Account, open Opener) (Sent, error) {
	var small *parcel
	if o.Finished && o.progress == nil {
		small = new(parcel)
	}
	s := m.send(ctx, o, who, open, small)
	if small != nil && small.failed {
		// One by one, those that can be stored are.
		s = m.send(ctx, o, who, open, nil)
	}
	if transport.Status(s.fault) == http.StatusNotFound {
		// The pool has collected what an earlier try stored.
		o.progress = nil
		s = m.send(ctx, o, who, open, nil)
	}
	if o.Finished && (ctx.Err() != nil || s.noRoom != nil) {
		s.artifacts.Unsent = true
		if problem, ok := errors.AsType[*api.Problem](s.noRoom); ok {
			s.artifacts.NoRoom = problem.Detail
		}
		return Sent{s.artifacts, s.size}, nil
	}
	return Sent{s.artifacts, s.size}, cmp.Or(s.fault, s.noRoom)
}

func (m *Mover) send(ctx context.Context, o *Outputs, who *account.Account, open Opener, small *parcel) *sending {
	if o.progress == nil {
		o.progress = &progress{stored: map[events.Digest]bool{}}
	}
	s := &sending{Mover: m, Outputs: o, who: who, parcel: small}
	var list manifest.Manifest
	var files [2]string
	if o.Spec != nil {
		files[0], files[1] = manifest.Printed(o.Spec)
	}
	for i, stream := range hostapi.Streams() {
		e, err := s.storePrinted(ctx, stream, open, files[i] != "")
		if !s.note(err) {
			continue
		}
		*stream.Artifact(&s.artifacts) = e.Digest
		if files[i] != "" && stream == hostapi.Stdout {
			list.Stdout = &e
		} else if files[i] != "" {
			list.Stderr = &e
		}
	}
	exported := o.Spec != nil && o.Finished && o.Spec.OutputDestination != "" && s.export(ctx, open)
	if o.Spec != nil && o.Finished && o.Dir != "" && !exported {
		list.Trees = s.storeFiles(ctx)
	} else if o.Saves && o.Dir != "" {
		s.save(ctx, open)
	}
	if len(list.Trees) > 0 || list.Stdout != nil || list.Stderr != nil {
		s.note(s.deliver(ctx, &list))
	}
	if small != nil && len(small.files) > 0 {
		s.note(s.post(func(files []hostapi.Enclosure) error { return m.storeTogether(ctx, o.Owner, files) }))
	}
	return s
}

// note reports whether there was no error.
func (s *sending) note(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if transport.Status(err) == http.StatusInsufficientStorage {
		s.noRoom = cmp.Or(s.noRoom, err)
	} else {
		s.fault = cmp.Or(s.fault, err)
	}
	return err == nil
}

// admit counts a file, unless that would pass the job's limit.
func (s *sending) admit(name string, e api.FileEntry) error {
	if s.Limit > 0 && s.size+e.Size > int64(s.Limit)<<20 {
		return &limitError{events.HoldOverOutputSize, fmt.Sprintf("%s has %d bytes, which would pass max_transfer_output_mb = %d", name, e.Size, s.Limit)}
	}
	s.size += e.Size
	return nil
}

// storePrinted stores a stream. Copied says that it also goes to a file on the submitter's side.
func (s *sending) storePrinted(ctx context.Context, stream hostapi.Stream, open Opener, copied bool) (api.FileEntry, error) {
	empty := api.FileEntry{Path: "."}
	if copied {
		empty.Mode = s.Spec.Umask.FileMode()
	}
	held := s.Held[stream.Descriptor()-1]
	e, content := empty, io.ReaderAt(bytes.NewReader(held))
	if held != nil {
		e.Digest, e.Size = events.DigestOf(held), int64(len(held))
	} else {
		file, err := open(stream)
		if err != nil || file == nil {
			return empty, err
		}
		defer file.Close()
		e, err = s.disk(s.who).Describe(ctx, file, ".")
		if content, e.Mode = file, empty.Mode; err != nil || e.Size == 0 {
			return e, err
		}
	}
	if err := s.admit(string(stream), e); err != nil {
		return e, err
	}
	use := url.Values{"printed": {"true"}}
	if copied {
		use.Set("copied", "true")
	}
	return e, s.store(ctx, e, use, func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(content, 0, e.Size)), nil })
}

// storeFiles returns the trees, without the files that it could not store.
func (s *sending) storeFiles(ctx context.Context) []manifest.Tree {
	root, err := os.OpenRoot(s.Dir)
	if !s.note(err) {
		return nil
	}
	defer root.Close()
	trees, err := s.gather(ctx, root)
	s.note(err)
	for i := range trees {
		trees[i].Entries = slices.DeleteFunc(trees[i].Entries, func(e api.FileEntry) bool {
			return !s.note(s.admit(path.Join(string(trees[i].Name), string(e.Path)), e))
		})
	}
	list := &manifest.Manifest{Trees: trees}
	s.note(list.EachContent(ctx, func(ctx context.Context, tree string, e api.FileEntry) error {
		name := path.Join(tree, string(e.Path))
		err := s.store(ctx, e, url.Values{}, func() (content io.ReadCloser, err error) {
			err = s.who.Do(func() error {
				content, err = root.OpenFile(name, manifest.ReadFlags, 0)
				return err
			})
			return content, err
		})
		if err != nil {
			s.note(fmt.Errorf("cannot store %s: %w", name, err))
		}
		return nil
	}))
	for i := range trees {
		trees[i].Entries = slices.DeleteFunc(trees[i].Entries, func(e api.FileEntry) bool { return e.Size > 0 && !s.progress.stored[e.Digest] })
	}
	return slices.DeleteFunc(trees, func(tree manifest.Tree) bool { return len(tree.Entries) == 0 })
}

func (s *sending) deliver(ctx context.Context, list *manifest.Manifest) error {
	text, err := json.Marshal(list)
	if err != nil {
		return err
	}
	e, done := api.FileEntry{Digest: events.DigestOf(text), Size: int64(len(text))}, s.progress
	if err := s.store(ctx, e, url.Values{}, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }); err != nil {
		return err
	}
	if s.artifacts.Outputs = e.Digest; done.returned != e.Digest {
		done.delivery = hostapi.Delivery{}
		err := s.post(func(files []hostapi.Enclosure) error {
			outputs := hostapi.Return{Outputs: e.Digest, Enclosed: files}
			return s.call(ctx, transport.Request{Method: http.MethodPost, Path: s.runPath(s.Run, "outputs"), JSON: outputs, Repeatable: true}, &done.delivery)
		})
		if err != nil {
			s.artifacts.Owed = ctx.Err() != nil
			return err
		}
		done.returned = e.Digest
	}
	if s.artifacts.Delivered, s.artifacts.Owed = done.delivery.Delivered, done.delivery.Owed; done.delivery.Fault != nil {
		return done.delivery.Fault
	}
	return nil
}

// store sends a content, unless the pool has it. A stream is always named, since its use is the pool's to know.
func (s *sending) store(ctx context.Context, e api.FileEntry, use url.Values, open func() (io.ReadCloser, error)) error {
	const worthAsking = 256 << 10
	s.mu.Lock()
	stored := s.progress.stored[e.Digest] && len(use) == 0
	enclosed := !stored && s.parcel != nil && s.parcel.room.Admit(e.Size)
	s.mu.Unlock()
	if enclosed {
		return s.enclose(e, use, open)
	}
	use.Set("owner", string(s.Owner))
	request := transport.Request{Method: http.MethodHead, Path: "/v1/files/" + string(e.Digest), Query: use}
	if !stored && (e.Size < worthAsking || s.call(ctx, request, nil) != nil) {
		request.Method, request.Body, request.Length = http.MethodPut, open, e.Size
		if e.Size >= worthAsking {
			// A pool without room then says so before the first byte.
			request.Header = http.Header{"Expect": {"100-continue"}}
		}
		if err := s.call(ctx, request, nil); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress.stored[e.Digest] = true
	return nil
}
