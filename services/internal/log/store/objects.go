package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const maxChunk = 512 << 10

// MaxSmall is the most content for [Files.PutSmall]. Every listing of the store reads it too.
const MaxSmall = 8 << 10

// ErrNeedsPut says that [Files.PutSmall] does not serve: the name is or was an object's, the content is too large, or a server could not read it.
var ErrNeedsPut = errors.New("the object cannot be stored in one message")

// objects is a bucket of nats.go's Object Store client, which creates it, and
// deletes, watches and lists. Three calls of that client do not serve:
//
//   - Put does not wait for the disk, so NATS refuses a file of some hundred
//     megabytes, and it describes an object before its last chunks are stored.
//   - Get runs 32 MiB ahead of each reader.
//   - GetInfo asks any replica, which may not know of a Put that has returned.
//
// Those here keep to NATS's published layout, and a test holds them to the client.
// Only PutSmall departs from it, so UpdateMeta, which must keep what that stored, is here too.
type objects struct {
	jetstream.ObjectStore
	s      *Store
	bucket string
}

func (s *Store) openObjects(ctx context.Context, bucket string) (_ *objects, err error) {
	o := &objects{s: s, bucket: bucket}
	if o.ObjectStore, err = s.js.ObjectStore(ctx, bucket); !errors.Is(err, jetstream.ErrBucketNotFound) {
		return o, err
	}
	if o.ObjectStore, err = s.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Replicas: s.opts.Replicas}); err != nil {
		return nil, err
	}
	stream, err := s.js.Stream(ctx, o.stream())
	if err != nil {
		return nil, err
	}
	config := stream.CachedInfo().Config
	config.Duplicates = noDuplicates
	_, err = s.js.UpdateStream(ctx, config)
	return o, err
}

func (o *objects) stream() string { return "OBJ_" + o.bucket }

func (o *objects) chunkSubject(id string) string { return "$O." + o.bucket + ".C." + id }

func (o *objects) Put(ctx context.Context, meta jetstream.ObjectMeta, r io.Reader) (*jetstream.ObjectInfo, error) {
	old, known, err := o.describe(ctx, meta.Name)
	if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, err
	}
	d := o.newDescription(meta)
	info := &d.ObjectInfo
	if err := o.putChunks(ctx, info, r); err != nil {
		o.purge(ctx, info)
		return nil, err
	}
	if err = o.publish(ctx, d, known); errors.Is(err, ErrNeedsPut) {
		err = o.publish(ctx, d, true)
	}
	// After any other error the object may exist, and must keep its chunks.
	if errors.Is(err, ErrFull) {
		o.purge(ctx, info)
	}
	if err != nil {
		return nil, err
	}
	if old != nil {
		o.purge(ctx, &old.ObjectInfo)
	}
	return info, nil
}

func (o *objects) newDescription(meta jetstream.ObjectMeta) *description {
	return &description{ObjectInfo: jetstream.ObjectInfo{ObjectMeta: meta, Bucket: o.bucket, NUID: rand.Text(), ModTime: time.Now().UTC()}}
}

func (o *objects) PutSmall(ctx context.Context, meta jetstream.ObjectMeta, content []byte) error {
	if mayPack := o.s.opts.MayPack; len(content) > MaxSmall || mayPack == nil || !mayPack() {
		return ErrNeedsPut
	}
	d, sum := o.newDescription(meta), sha256.New()
	sum.Write(content)
	d.Content, d.Size, d.Digest = content, uint64(len(content)), jetstream.GetObjectDigestValue(sum)
	return o.publish(ctx, d, false)
}

// putChunks stores the content, and notes its size and digest.
func (o *objects) putChunks(ctx context.Context, info *jetstream.ObjectInfo, r io.Reader) error {
	sum, size := sha256.New(), min(o.s.nc.MaxPayload()-headroom, maxChunk)
	var chunk bytes.Buffer
	for more := true; more; chunk.Reset() {
		n, err := chunk.ReadFrom(io.LimitReader(r, size))
		if err != nil {
			return err
		}
		if more = n == size; n > 0 {
			sum.Write(chunk.Bytes())
			info.Size, info.Chunks = info.Size+uint64(n), info.Chunks+1
			if err := o.store(ctx, &nats.Msg{Subject: o.chunkSubject(info.NUID), Data: chunk.Bytes()}); err != nil {
				return err
			}
		}
	}
	info.Digest = jetstream.GetObjectDigestValue(sum)
	return o.checkChunks(ctx, info)
}

// store sends a message again only while nobody takes it, so it is never stored twice.
func (o *objects) store(ctx context.Context, msg *nats.Msg) error {
	if o.s.opts.Room(len(msg.Data)) != RoomForAll {
		return ErrFull
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ack, err := o.s.js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(int(patience/retryPause)), jetstream.WithRetryWait(retryPause))
	o.s.opts.stored(ack)
	if full(err) {
		return ErrFull
	}
	return err
}

// purge deletes the chunks of an object that is no more, as far as NATS lets it.
func (o *objects) purge(ctx context.Context, info *jetstream.ObjectInfo) {
	if info.Chunks == 0 {
		return
	}
	defer o.s.opts.purging()()
	ctx = context.WithoutCancel(ctx)
	if stream, err := o.s.js.Stream(ctx, o.stream()); err == nil {
		_ = stream.Purge(ctx, jetstream.WithPurgeSubject(o.chunkSubject(info.NUID)))
	}
}
