// Package filestore keeps jobs' files by owner and content hash.
//
// Digests are in the log for all to see, so a digest alone names nothing: each
// owner has files of their own, and to have one you must have sent its bytes.
// Files are streamed, and one whose bytes do not match its digest is never stored.
// A file is deleted once no live job needs it and its [Retention] is over, which for
// the only copy of a result it never is. A quota bounds each owner's files.
package filestore

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/singleflight"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/log/store"
)

var (
	// ErrNotFound says that the owner has no such file.
	ErrNotFound = jetstream.ErrObjectNotFound
	// ErrMismatch says that the bytes are not those of the digest.
	ErrMismatch = errors.New("the content does not have that SHA-256")
)

// Key names a file.
type Key struct {
	Owner  events.UserName
	Digest events.Digest
}

func (k Key) name() string { return string(k.Digest) + "/" + string(k.Owner) }

// Store is safe for concurrent use.
type Store struct {
	objects   store.Files
	inUse     func(context.Context) (Roots, error)
	retention func() Retention
	writing   singleflight.Group
	// deleting keeps a file from being renewed and deleted at once.
	deleting   sync.RWMutex
	indexes    indexes
	recent     recent
	spares     spares
	superseded superseded
	quotas     quotas
	// counting lets one upload at a time ask for a survey.
	counting sync.Mutex
}

// New keeps files in an object store. InUse returns those that the pool's state names.
func New(objects store.Files, retention func() Retention, inUse func(context.Context) (Roots, error)) *Store {
	return &Store{objects: objects, retention: retention, inUse: inUse, quotas: quotas{owners: map[events.UserName]*usage{}}}
}

// Size returns the length of a file.
func (s *Store) Size(ctx context.Context, key Key) (int64, error) {
	info, err := s.objects.GetInfo(ctx, key.name())
	if err != nil {
		return 0, err
	}
	return int64(info.Size), nil
}

// Put reads content to its end, and stores it unless the file is there. The size is negative if it is not known.
func (s *Store) Put(ctx context.Context, key Key, use Use, content io.Reader, size int64) error {
	checked := io.Reader(&verifier{content, sha256.New(), key.Digest})
	// What is small is read before its turn, so that a slow sender keeps nobody waiting.
	if size != 0 && size <= store.MaxSmall {
		whole, err := io.ReadAll(io.LimitReader(checked, store.MaxSmall+1))
		if err != nil {
			return err
		} else if len(whole) <= store.MaxSmall {
			return s.putSmall(ctx, key, use, whole)
		}
		checked = io.MultiReader(bytes.NewReader(whole), checked)
	}
	var sent bool
	_, err := s.inTurn(key, func() error {
		err := s.Keep(ctx, key, use)
		if sent = errors.Is(err, ErrNotFound); sent {
			return s.putNew(ctx, key, use, checked, size)
		}
		return err
	})
	if err != nil || sent {
		return err
	}
	_, err = io.Copy(io.Discard, checked)
	return cmp.Or(err, s.Keep(ctx, key, use))
}

// inTurn calls write, unless another caller's write of the file succeeds meanwhile. To write a
// file again would break those who are reading it, and could lower its use.
func (s *Store) inTurn(key Key, write func() error) (called bool, err error) {
	for {
		_, err, _ = s.writing.Do(key.name(), func() (any, error) {
			called = true
			return nil, write()
		})
		if called || err == nil {
			return called, err
		}
	}
}

// verifier ends in an error, in place of io.EOF, if the bytes do not match.
type verifier struct {
	content io.Reader
	hash    hash.Hash
	want    events.Digest
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.content.Read(p)
	v.hash.Write(p[:n])
	if errors.Is(err, io.EOF) {
		if got := events.Digest(hex.EncodeToString(v.hash.Sum(nil))); got != v.want {
			return n, fmt.Errorf("%w: it has %s", ErrMismatch, got)
		}
	}
	return n, err
}

// Open returns a file's content from an offset on, and the length of that.
func (s *Store) Open(ctx context.Context, key Key, offset int64) (io.ReadCloser, int64, error) {
	content, err := s.objects.Get(ctx, key.name())
	if err != nil {
		return nil, 0, err
	}
	info, err := content.Info()
	if err != nil || offset >= int64(info.Size) {
		return io.NopCloser(io.MultiReader()), 0, errors.Join(err, content.Close())
	}
	if _, err := io.CopyN(io.Discard, content, offset); err != nil {
		return nil, 0, errors.Join(err, content.Close())
	}
	return content, int64(info.Size) - offset, nil
}
