package filestore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// recent has the small files that this gateway stored or read lately, which it is about to hand on.
type recent struct {
	mu       sync.Mutex
	contents map[Key][]byte
	size     int
}

func (r *recent) get(key Key) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.contents[key]
}

func (r *recent) add(key Key, content []byte) {
	const most = 4 << 20
	r.mu.Lock()
	defer r.mu.Unlock()
	size := max(len(content), leastCharge)
	if r.size += size; r.contents == nil || r.size > most {
		r.contents, r.size = map[Key][]byte{}, size
	}
	r.contents[key] = content
}

func (r *recent) forget(key Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.contents, key)
}

// PutSmall is Put for content that is at hand, and that nobody changes afterwards.
func (s *Store) PutSmall(ctx context.Context, owner events.UserName, use Use, content []byte) error {
	return s.putSmall(ctx, Key{owner, events.DigestOf(content)}, use, content)
}

func (s *Store) putSmall(ctx context.Context, key Key, use Use, content []byte) error {
	stored, err := s.inTurn(key, func() error {
		// Most files are new and far from the quota, so nothing is looked up first.
		if err := s.putAtOnce(ctx, key, use, content); !errors.Is(err, store.ErrNeedsPut) {
			return err
		}
		if err := s.Keep(ctx, key, use); !errors.Is(err, ErrNotFound) {
			return err
		}
		return s.putNew(ctx, key, use, bytes.NewReader(content), int64(len(content)))
	})
	if err == nil && !stored {
		err = s.Keep(ctx, key, use)
	}
	if err == nil {
		s.recent.add(key, content)
	}
	return err
}

func (s *Store) putAtOnce(ctx context.Context, key Key, use Use, content []byte) error {
	charge := max(int64(len(content)), leastCharge)
	if s.recent.get(key) != nil || !s.quotas.take(key.Owner, charge, s.retention().Quota, true) {
		return store.ErrNeedsPut
	}
	var stored int64
	err := s.objects.PutSmall(ctx, metaOf(key, use), content)
	if err == nil {
		stored = charge
	}
	s.quotas.settle(key.Owner, charge, stored)
	return err
}

// Recall is Open for a whole file that is on its way to or from a job. It may still find one that another gateway has deleted.
func (s *Store) Recall(ctx context.Context, key Key) (io.ReadCloser, int64, error) {
	content := s.recent.get(key)
	if content == nil {
		stored, size, err := s.Open(ctx, key, 0)
		if err != nil || size > hostapi.MaxEnclosed {
			return stored, size, err
		}
		defer stored.Close()
		if content, err = io.ReadAll(stored); err != nil {
			return nil, 0, err
		}
		s.recent.add(key, content)
	}
	return io.NopCloser(bytes.NewReader(content)), int64(len(content)), nil
}
