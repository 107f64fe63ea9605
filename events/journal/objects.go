package journal

import (
	"context"
	"errors"
	"io"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// putWindow is how much of an object may be on its way to the disk.
const putWindow = 2 << 20

// objects is an object store whose Put keeps pace with the disk. That of
// nats.go sends up to 500 MiB ahead, which NATS holds in memory or drops.
type objects struct {
	jetstream.ObjectStore
	j      *Journal
	bucket string
}

func (j *Journal) openObjects(ctx context.Context, bucket string) (jetstream.ObjectStore, error) {
	store, err := j.js.ObjectStore(ctx, bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		store, err = j.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Replicas: j.opts.Replicas})
	}
	return &objects{store, j, bucket}, err
}

func (o *objects) Put(ctx context.Context, meta jetstream.ObjectMeta, r io.Reader) (*jetstream.ObjectInfo, error) {
	unsettled := 0
	info, err := o.ObjectStore.Put(ctx, meta, readerFunc(func(p []byte) (int, error) {
		if unsettled >= putWindow {
			if err := o.settle(ctx); err != nil {
				return 0, err
			}
			unsettled = 0
		}
		n, err := fill(r, p)
		if unsettled += n; o.j.opts.Room(unsettled) != RoomForAll {
			return 0, ErrFull
		}
		return n, err
	}))
	if full(err) {
		return nil, ErrFull
	}
	return info, err
}

// fill reads all of p unless r ends, since each read becomes a chunk and costs a sync.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}

// settle returns once the chunks sent so far are stored, by storing an empty
// one of no object after them. It takes the place of the last such.
func (o *objects) settle(ctx context.Context) error {
	msg := nats.NewMsg("$O." + o.bucket + ".C.settled")
	msg.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := o.j.js.PublishMsg(ctx, msg)
	return err
}

func list(ctx context.Context, store jetstream.ObjectStore) (objects []*jetstream.ObjectInfo, err error) {
	err = retryBriefly(ctx, func(context.Context) (err error) {
		// A long list takes more than the time of one request.
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		objects, err = store.List(ctx)
		return err
	})
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, nil
	}
	return objects, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
