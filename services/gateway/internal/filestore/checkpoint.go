package filestore

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/api"
)

// Whole returns the size of a manifest's files, or [ErrNotFound] if the store lacks one.
func (s *Store) Whole(ctx context.Context, list Key) (bytes int64, _ error) {
	m, err := s.manifest(ctx, list)
	if err != nil {
		return 0, err
	}
	for _, e := range m.Entries() {
		bytes += e.Size
	}
	return bytes, m.EachContent(ctx, func(ctx context.Context, _ string, e api.FileEntry) error {
		size, err := s.Size(ctx, Key{list.Owner, e.Digest})
		if err == nil && size != e.Size {
			return ErrMismatch
		}
		return err
	})
}

// Renew is [Store.Keep] for a manifest and its files. It writes each one's time however fresh that is, so that other gateways see it.
func (s *Store) Renew(ctx context.Context, list Key) error {
	renew := func(ctx context.Context, key Key) error {
		s.deleting.RLock()
		defer s.deleting.RUnlock()
		info, err := s.objects.GetInfo(ctx, key.name())
		if err != nil {
			return err
		}
		return s.objects.UpdateMeta(ctx, key.name(), metaOf(key, useOf(info)))
	}
	if err := renew(ctx, list); err != nil {
		return err
	}
	m, err := s.manifest(ctx, list)
	if err != nil {
		return err
	}
	return m.EachContent(ctx, func(ctx context.Context, _ string, e api.FileEntry) error {
		return renew(ctx, Key{list.Owner, e.Digest})
	})
}

// superseded are the manifests of checkpoints that no job will go on from. To forget one only delays its deletion.
type superseded struct {
	mu    sync.Mutex
	lists []Key
	// dropping is held while some are deleted, so that an upload which needs their room can wait for it.
	dropping sync.Mutex
}

// Supersede names a manifest for the next [Store.DropSuperseded].
func (s *Store) Supersede(list Key) {
	const most = 50_000
	s.superseded.mu.Lock()
	defer s.superseded.mu.Unlock()
	if len(s.superseded.lists) < most {
		s.superseded.lists = append(s.superseded.lists, list)
	}
}

// DropSuperseded deletes those manifests and their files, but for any that has found another use.
func (s *Store) DropSuperseded(ctx context.Context) error {
	s.superseded.dropping.Lock()
	defer s.superseded.dropping.Unlock()
	s.superseded.mu.Lock()
	lists := s.superseded.lists
	s.superseded.lists = nil
	s.superseded.mu.Unlock()
	if len(lists) == 0 {
		return nil
	}
	used := map[Key]time.Time{}
	for _, list := range lists {
		if err := s.markUsed(ctx, used, list, s.spares.usedAt(list)); err != nil {
			return err
		}
	}
	return s.sweep(ctx, func(key Key, info *jetstream.ObjectInfo) bool {
		at, named := used[key]
		return named && useOf(info) == Uploaded && s.isSpare(key, info, at)
	}, new(api.DeletedFiles))
}
