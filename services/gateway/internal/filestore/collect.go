package filestore

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// Retention is how long files stay that no live job needs, from when they were last sent or asked about.
type Retention struct {
	// Unused protects an upload that awaits its submission, or its host's report.
	Unused time.Duration
	// Results is for [Copied] files.
	Results time.Duration
}

// RetentionOf fills in the defaults.
func RetentionOf(config *events.PoolConfig) Retention {
	return Retention{cmp.Or(config.FileKeepUnused.Duration(), 6*time.Hour), cmp.Or(config.FileKeepResults.Duration(), 7*24*time.Hour)}
}

// Use is why a file is kept. It only ever rises, in the order of these texts.
type Use string

// The uses.
const (
	Uploaded Use = ""
	// Copied is a job's stdout or stderr that also goes to a file of the submitter's.
	Copied Use = "copied"
	// Printed is one that does not. From here on a file may be the only copy of a result, and no timer deletes it.
	Printed Use = "printed"
	// Undelivered is a manifest of outputs, which keeps its files too.
	Undelivered Use = "undelivered"
)

// useField holds the use in an object's metadata.
const useField = "use"

// renewal is how stale a file's time may get, which spares a file in steady use most writes.
func (r Retention) renewal() time.Duration { return r.Unused / 8 }

func (r Retention) expired(info *jetstream.ObjectInfo) bool {
	use, keep := Use(info.Metadata[useField]), r.Unused
	if use == Copied {
		keep = max(keep, r.Results)
	}
	return use < Printed && time.Since(info.ModTime) > keep+r.renewal()
}

// Keep starts a file's time anew.
func (s *Store) Keep(ctx context.Context, key Key, use Use) error {
	s.deleting.RLock()
	defer s.deleting.RUnlock()
	info, err := s.objects.GetInfo(ctx, key.name())
	if err != nil {
		return err
	}
	had := Use(info.Metadata[useField])
	if use <= had && time.Since(info.ModTime) < s.retention().renewal() {
		return nil
	}
	return s.objects.UpdateMeta(ctx, key.name(), metaOf(key, max(had, use)))
}

func metaOf(key Key, use Use) jetstream.ObjectMeta {
	return jetstream.ObjectMeta{Name: key.name(), Metadata: map[string]string{useField: string(use)}}
}

// Roots are files that must stay. A manifest is true, and keeps its files too.
type Roots map[Key]bool

// AddManifest adds one, unless the digest is empty.
func (r Roots) AddManifest(owner events.UserName, digest events.Digest) {
	if digest != "" {
		r[Key{owner, digest}] = true
	}
}

// AddArtifacts adds what a run left.
func (r Roots) AddArtifacts(owner events.UserName, left events.Artifacts) {
	r.AddManifest(owner, left.Outputs)
	for _, digest := range []events.Digest{left.Stdout, left.Stderr} {
		if key := (Key{owner, digest}); digest != "" && !r[key] {
			r[key] = false
		}
	}
}

// Collect deletes the files whose time is up and that are not in use, and returns how many.
func (s *Store) Collect(ctx context.Context, inUse func(context.Context) (Roots, error)) (int, error) {
	expired, undelivered, err := s.survey(ctx)
	if err != nil || len(expired) == 0 {
		return 0, err
	}
	roots, err := inUse(ctx)
	if err != nil {
		return 0, err
	}
	for _, key := range undelivered {
		roots[key] = true
	}
	for key, isManifest := range roots {
		if delete(expired, key); !isManifest {
			continue
		}
		m, err := s.manifest(ctx, key)
		if errors.Is(err, ErrNotFound) || errors.Is(err, manifest.ErrInvalid) {
			continue // A submission may name any digest.
		} else if err != nil {
			return 0, err
		}
		for _, e := range m.Entries() {
			delete(expired, Key{key.Owner, e.Digest})
		}
	}
	deleted := 0
	for key := range expired {
		if gone, err := s.deleteExpired(ctx, key); err != nil {
			return deleted, err
		} else if gone {
			deleted++
		}
	}
	return deleted, nil
}

// survey streams the list of files, which is too long to hold.
func (s *Store) survey(ctx context.Context) (expired map[Key]bool, undelivered []Key, err error) {
	watcher, err := s.objects.Watch(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return nil, nil, err
	}
	defer watcher.Stop() //nolint:errcheck // It fails only on a closed connection.
	expired = map[Key]bool{}
	for retention := s.retention(); ; {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(patience):
			return nil, nil, errSilent
		case info, open := <-watcher.Updates():
			if !open {
				return nil, nil, errSilent
			} else if info == nil {
				return expired, undelivered, nil
			}
			digest, owner, _ := strings.Cut(info.Name, "/")
			if key := (Key{events.UserName(owner), events.Digest(digest)}); retention.expired(info) {
				expired[key] = true
			} else if Use(info.Metadata[useField]) == Undelivered {
				undelivered = append(undelivered, key)
			}
		}
	}
}

// deleteExpired looks again, since someone may have asked about the file meanwhile.
func (s *Store) deleteExpired(ctx context.Context, key Key) (bool, error) {
	s.deleting.Lock()
	defer s.deleting.Unlock()
	info, err := s.objects.GetInfo(ctx, key.name())
	if errors.Is(err, ErrNotFound) || err == nil && !s.retention().expired(info) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	s.indexes.forget(key)
	return true, s.objects.Delete(ctx, key.name())
}
