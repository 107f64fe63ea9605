package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// chunksAhead is small because a server has a reader for each host that is fetching a file.
const chunksAhead = 2

// object reads an object's chunks as they are wanted, and rides out an election.
type object struct {
	info *jetstream.ObjectInfo
	// fetch returns some of the chunks that remain.
	fetch  func() ([]*nats.Msg, error)
	chunks []*nats.Msg
	left   int
	sum    hash.Hash
	err    error
	guard  *Guard
}

func (o *objects) Get(ctx context.Context, name string, _ ...jetstream.GetObjectOpt) (jetstream.ObjectResult, error) {
	d, _, err := o.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	info := &d.ObjectInfo
	r := &object{info: info, left: int(info.Chunks), sum: sha256.New(), guard: &o.s.opts.Guard}
	if len(d.Content) > 0 {
		r.chunks = []*nats.Msg{{Data: d.Content}}
	}
	next := uint64(1)
	r.fetch = func() (chunks []*nats.Msg, err error) {
		err = o.s.awaitStored(ctx, func(ctx context.Context) (err error) {
			if chunks, err = o.s.fetchFrom(ctx, o.stream(), o.chunkSubject(info.NUID), next, min(r.left, chunksAhead)); err != nil || len(chunks) > 0 {
				return err
			}
			if now, err := o.GetInfo(ctx, name); err != nil || now.NUID != info.NUID {
				return fmt.Errorf("%s was deleted or replaced while it was read", name)
			}
			return errNotYet
		})
		if err == nil {
			next = sequence(chunks[len(chunks)-1]) + 1
		}
		return chunks, err
	}
	return r, nil
}

func (r *object) Read(p []byte) (int, error) {
	if len(r.chunks) == 0 && r.err == nil {
		if r.left > 0 {
			r.chunks, r.err = r.fetch()
			r.left -= len(r.chunks)
		} else if jetstream.GetObjectDigestValue(r.sum) != r.info.Digest {
			r.guard.suspect()
			r.err = jetstream.ErrDigestMismatch
		}
	}
	if r.err != nil {
		return 0, r.err
	}
	if len(r.chunks) == 0 {
		return 0, io.EOF
	}
	chunk := r.chunks[0]
	n := copy(p, chunk.Data)
	r.sum.Write(p[:n])
	if chunk.Data = chunk.Data[n:]; len(chunk.Data) == 0 {
		r.chunks = r.chunks[1:]
	}
	return n, nil
}

func (r *object) Info() (*jetstream.ObjectInfo, error) { return r.info, nil }

func (r *object) Error() error { return r.err }

func (*object) Close() error { return nil }
