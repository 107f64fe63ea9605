package journal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// snapshotNames lays out a position as the name of an object.
const snapshotNames = "%d-%d-%s"

func (p Position) snapshotName() string { return fmt.Sprintf(snapshotNames, p.Seq, p.Message, p.Hash) }

// SaveSnapshot stores what write writes, as the state at a position. If write
// fails, nothing is stored.
func (j *Journal) SaveSnapshot(ctx context.Context, at Position, write func(io.Writer) error) error {
	r, w := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		_, err := j.snapshots.Put(ctx, jetstream.ObjectMeta{Name: at.snapshotName()}, r)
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
func (j *Journal) Snapshots(ctx context.Context) ([]Position, error) {
	objects, err := j.snapshots.list(ctx)
	if err != nil {
		return nil, err
	}
	positions := make([]Position, 0, len(objects))
	for _, object := range objects {
		var p Position
		if _, err := fmt.Sscanf(object.Name, snapshotNames, &p.Seq, &p.Message, &p.Hash); err == nil {
			positions = append(positions, p)
		}
	}
	slices.SortFunc(positions, func(a, b Position) int { return cmp.Compare(a.Seq, b.Seq) })
	return positions, nil
}

// OpenSnapshot reads the snapshot at a position. If it is damaged, the last
// read fails in place of returning [io.EOF].
func (j *Journal) OpenSnapshot(ctx context.Context, at Position) (io.ReadCloser, error) {
	return j.snapshots.Get(ctx, at.snapshotName())
}

// DeleteSnapshot deletes the snapshot at a position, if there is one.
func (j *Journal) DeleteSnapshot(ctx context.Context, at Position) error {
	if err := j.snapshots.Delete(ctx, at.snapshotName()); !errors.Is(err, jetstream.ErrObjectNotFound) {
		return err
	}
	return nil
}
