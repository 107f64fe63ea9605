package store

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/logformat"
)

// snapshotNames lays out a position as the name of an object.
const snapshotNames = "%d-%d-%s"

func snapshotName(p logformat.Position) string {
	return fmt.Sprintf(snapshotNames, p.Seq, p.Message, p.Hash)
}

// SaveSnapshot stores what write writes, as the state at a position. If write
// fails, nothing is stored.
func (s *Store) SaveSnapshot(ctx context.Context, at logformat.Position, write func(io.Writer) error) error {
	r, w := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		_, err := s.snapshots.Put(ctx, jetstream.ObjectMeta{Name: snapshotName(at)}, r)
		r.CloseWithError(err)
		stored <- err
	}()
	buffered := bufio.NewWriterSize(w, 128<<10)
	err := write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	w.CloseWithError(err)
	return cmp.Or(<-stored, err)
}

// Snapshots returns the positions that have a snapshot, in ascending order.
func (s *Store) Snapshots(ctx context.Context) ([]logformat.Position, error) {
	objects, err := s.snapshots.list(ctx)
	if err != nil {
		return nil, err
	}
	positions := make([]logformat.Position, 0, len(objects))
	for _, object := range objects {
		var p logformat.Position
		if _, err := fmt.Sscanf(object.Name, snapshotNames, &p.Seq, &p.Message, &p.Hash); err == nil {
			positions = append(positions, p)
		}
	}
	slices.SortFunc(positions, func(a, b logformat.Position) int { return cmp.Compare(a.Seq, b.Seq) })
	return positions, nil
}

// OpenSnapshot reads the snapshot at a position. If it is damaged, the last
// read fails in place of returning [io.EOF].
func (s *Store) OpenSnapshot(ctx context.Context, at logformat.Position) (io.ReadCloser, error) {
	return s.snapshots.Get(ctx, snapshotName(at))
}

// DeleteSnapshot deletes the snapshot at a position, if there is one.
func (s *Store) DeleteSnapshot(ctx context.Context, at logformat.Position) error {
	if err := s.snapshots.Delete(ctx, snapshotName(at)); !errors.Is(err, jetstream.ErrObjectNotFound) {
		return err
	}
	return nil
}
