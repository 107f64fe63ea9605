package store

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Files is the object store of jobs' files.
type Files interface {
	jetstream.ObjectStore
	// PutSmall stores an object under a new name, or returns [ErrNeedsPut]. It takes one message and one sync, where Put takes
	// two and a look-up.
	PutSmall(ctx context.Context, meta jetstream.ObjectMeta, content []byte) error
	// Fits returns [ErrFull] if the disk has no room for an object of that size.
	Fits(size int64) error
	// Each visits the objects, deleted ones too. Unlike List and Watch it misses none that the
	// stream's leader has, and one that changes meanwhile may come again.
	Each(ctx context.Context, visit func(*jetstream.ObjectInfo)) error
	// PurgeOrphans deletes the chunks that no object names, of uploads that have been silent since a time. It returns how many uploads.
	PurgeOrphans(ctx context.Context, silentSince time.Time) (int, error)
}

var errPurged = errors.New("the upload stalled for so long that it was taken for a crashed one")

func (o *objects) Fits(size int64) error {
	if o.s.opts.Room(int(max(size, 0))) != RoomForAll {
		return ErrFull
	}
	return nil
}

// chunkCounts returns how many messages each of some chunk subjects has.
func (o *objects) chunkCounts(ctx context.Context, id string) (map[string]uint64, error) {
	stream, err := o.s.js.Stream(ctx, o.stream())
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(o.chunkSubject(id)))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

func (o *objects) PurgeOrphans(ctx context.Context, silentSince time.Time) (purged int, _ error) {
	// The chunks come first, so that an upload that ends meanwhile has its object listed.
	orphans, err := o.chunkCounts(ctx, ">")
	if err != nil {
		return 0, err
	}
	live, err := o.list(ctx)
	if err != nil {
		return 0, err
	}
	for _, info := range live {
		delete(orphans, o.chunkSubject(info.NUID))
	}
	for subject, chunks := range orphans {
		last, err := o.lastInfo(ctx, subject)
		if err != nil {
			return purged, err
		}
		if last.Seq > 0 && last.Time.Before(silentSince) {
			o.purge(ctx, &jetstream.ObjectInfo{NUID: subject[len(o.chunkSubject("")):], Chunks: uint32(chunks)})
			purged++
		}
	}
	return purged, nil
}

// checkChunks fails for an upload of which [objects.PurgeOrphans] has taken some. A small and quick one is spared the question.
func (o *objects) checkChunks(ctx context.Context, info *jetstream.ObjectInfo) error {
	if info.Chunks == 0 || info.Chunks == 1 && time.Since(info.ModTime) < time.Second {
		return nil
	}
	counts, err := o.chunkCounts(ctx, info.NUID)
	if err == nil && counts[o.chunkSubject(info.NUID)] != uint64(info.Chunks) {
		err = errPurged
	}
	return err
}
