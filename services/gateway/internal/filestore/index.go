package filestore

import (
	"context"
	"sync"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// Index is a stored manifest, ready for look-ups. It is shared, and must not be changed.
type Index struct {
	Manifest *manifest.Manifest
	Trees    map[string]manifest.Tree
	digests  map[[2]string]events.Digest
}

// Digest returns that of an entry, or "".
func (x *Index) Digest(tree string, entry api.FileName) events.Digest {
	return x.digests[[2]string{tree, string(entry)}]
}

// indexes remembers the manifests that were read lately, as a host asks for their files one by one.
type indexes struct {
	mu      sync.Mutex
	known   map[Key]*Index
	entries int
}

// Index reads a manifest.
func (s *Store) Index(ctx context.Context, key Key) (*Index, error) {
	recent := &s.indexes
	recent.mu.Lock()
	x := recent.known[key]
	recent.mu.Unlock()
	if x != nil {
		return x, nil
	}
	m, err := s.manifest(ctx, key)
	if err != nil {
		return nil, err
	}
	x = &Index{m, m.Index(), map[[2]string]events.Digest{}}
	for tree, e := range m.Entries() {
		x.digests[[2]string{tree, string(e.Path)}] = e.Digest
	}
	recent.mu.Lock()
	defer recent.mu.Unlock()
	// Each counts as several entries, for its own maps.
	size := len(x.digests) + len(m.Trees) + 8
	if recent.entries += size; recent.known == nil || recent.entries > 2*manifest.MaxEntries {
		recent.known, recent.entries = map[Key]*Index{}, size
	}
	recent.known[key] = x
	return x, nil
}

func (s *Store) manifest(ctx context.Context, key Key) (*manifest.Manifest, error) {
	content, _, err := s.Recall(ctx, key)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return manifest.Decode(content)
}

func (x *indexes) forget(key Key) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.known, key)
}
