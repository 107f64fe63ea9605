package filestore

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// Retention is how much an owner may store, and how long files stay that no live
// job needs, from when they were last sent or asked about.
type Retention struct {
	// Unused protects an upload that awaits its submission, or its host's report.
	Unused time.Duration
	// Results is for [Copied] files.
	Results time.Duration
	// Quota is in bytes.
	Quota int64
}

// RetentionOf fills in the defaults. That of the quota is a quarter of the disk, whose size is in bytes.
func RetentionOf(config *events.PoolConfig, disk int64) Retention {
	return Retention{
		cmp.Or(config.FileKeepUnused.Duration(), 6*time.Hour), cmp.Or(config.FileKeepResults.Duration(), 7*24*time.Hour),
		cmp.Or(int64(config.FileQuota)<<20, disk/4),
	}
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

func useOf(info *jetstream.ObjectInfo) Use { return Use(info.Metadata[useField]) }

// renewal is how stale a file's time may get, which spares a file in steady use most writes.
func (r Retention) renewal() time.Duration { return min(r.Unused/8, time.Minute) }

func (r Retention) expired(_ Key, info *jetstream.ObjectInfo) bool {
	keep := r.Unused
	if useOf(info) == Copied {
		keep = max(keep, r.Results)
	}
	return useOf(info) < Printed && time.Since(info.ModTime) > keep+r.renewal()
}

// Keep starts a file's time anew.
func (s *Store) Keep(ctx context.Context, key Key, use Use) error {
	s.deleting.RLock()
	defer s.deleting.RUnlock()
	info, err := s.objects.GetInfo(ctx, key.name())
	if err != nil {
		return err
	}
	s.spares.ask(key)
	had := useOf(info)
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
	r.AddManifest(owner, left.Saved)
	for _, digest := range []events.Digest{left.Stdout, left.Stderr} {
		if key := (Key{owner, digest}); digest != "" && !r[key] {
			r[key] = false
		}
	}
}

// choice selects files to delete.
type choice func(Key, *jetstream.ObjectInfo) bool

// Collect deletes the files whose time is up and that are not in use, and returns how many.
func (s *Store) Collect(ctx context.Context) (int, error) {
	var done api.DeletedFiles
	err := s.sweep(ctx, s.retention().expired, &done)
	return done.Files, err
}

// Delete deletes those of an owner's files that are chosen and not in use, and adds them to the counts.
func (s *Store) Delete(ctx context.Context, owner events.UserName, chosen func(events.Digest) bool, done *api.DeletedFiles) error {
	return s.sweep(ctx, func(key Key, _ *jetstream.ObjectInfo) bool { return key.Owner == owner && chosen(key.Digest) }, done)
}

// sweep deletes the chosen files, but for those that a job or an undelivered manifest keeps.
func (s *Store) sweep(ctx context.Context, chosen choice, done *api.DeletedFiles) error {
	doomed, owners := map[Key]bool{}, map[events.UserName]bool{}
	var undelivered []Key
	err := s.survey(ctx, func(key Key, info *jetstream.ObjectInfo) {
		if chosen(key, info) {
			doomed[key], owners[key.Owner] = true, true
		} else if useOf(info) == Undelivered {
			undelivered = append(undelivered, key)
		}
	})
	if err != nil || len(doomed) == 0 {
		return err
	}
	roots, err := s.inUse(ctx)
	if err != nil {
		return err
	}
	for _, key := range undelivered {
		roots[key] = true
	}
	done.InUse += len(doomed)
	for key, isManifest := range roots {
		if delete(doomed, key); isManifest && owners[key.Owner] {
			err = cmp.Or(err, s.eachOf(ctx, key, func(content Key) { delete(doomed, content) }))
		}
	}
	done.InUse -= len(doomed)
	for key := range doomed {
		if err != nil {
			break
		}
		err = s.deleteIf(ctx, key, chosen, done)
	}
	return err
}

// eachOf visits the contents that a manifest names.
func (s *Store) eachOf(ctx context.Context, key Key, visit func(Key)) error {
	m, err := s.manifest(ctx, key)
	if errors.Is(err, ErrNotFound) || errors.Is(err, manifest.ErrInvalid) {
		return nil // A submission may name any digest.
	} else if err != nil {
		return err
	}
	for _, e := range m.Entries() {
		visit(Key{key.Owner, e.Digest})
	}
	return nil
}

// survey streams the list of files, which is too long to hold, and counts each owner's anew.
func (s *Store) survey(ctx context.Context, visit func(Key, *jetstream.ObjectInfo)) error {
	count := s.quotas.beginCount()
	err := s.objects.Each(ctx, func(info *jetstream.ObjectInfo) {
		if !info.Deleted {
			digest, owner, _ := strings.Cut(info.Name, "/")
			key := Key{events.UserName(owner), events.Digest(digest)}
			count.add(key.Owner, int64(info.Size))
			visit(key, info)
		}
	})
	if err == nil {
		s.quotas.endCount(count)
	}
	return err
}

// deleteIf looks again, since someone may have asked about the file meanwhile.
func (s *Store) deleteIf(ctx context.Context, key Key, chosen choice, done *api.DeletedFiles) error {
	s.deleting.Lock()
	defer s.deleting.Unlock()
	info, err := s.objects.GetInfo(ctx, key.name())
	if errors.Is(err, ErrNotFound) || err == nil && !chosen(key, info) {
		return nil
	} else if err != nil {
		return err
	}
	s.indexes.forget(key)
	s.recent.forget(key)
	if err := s.objects.Delete(ctx, key.name()); err != nil {
		return err
	}
	s.quotas.free(key.Owner, int64(info.Size))
	done.Files, done.Bytes = done.Files+1, done.Bytes+int64(info.Size)
	return nil
}
