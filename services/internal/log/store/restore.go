package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/logformat"
)

// ErrNotEmpty says that a restore met a log other than the backup's.
var ErrNotEmpty = errors.New("it needs an empty data directory or NATS account, and this one holds another log")

// Restore loads a backup, with the checks of [logformat.ReadBackup], and returns the end
// of the log. The log must be empty, or as a restore of this backup left it.
//
// The start of a log is itself a log, so half a restore would pass for a pool.
// Restore therefore reads the backup twice, and stores nothing until it has
// checked all of it.
func (s *Store) Restore(ctx context.Context, r io.ReadSeeker) (logformat.Position, error) {
	loaded, _, err := s.end(ctx)
	if err == nil {
		err = checkRestore(ctx, r, loaded)
	}
	if err != nil {
		return loaded, fmt.Errorf("%w; nothing was restored", err)
	}
	w, err := s.NewWriter(ctx, loaded)
	if err != nil {
		return loaded, err
	}
	err = logformat.ReadBackup(r, func(c *logformat.Commit) error {
		if c.End.Seq <= loaded.Seq {
			return nil
		}
		body := c.Body()
		if s.opts.Room(len(body.Bytes)) != RoomForAll {
			return ErrFull
		}
		_, err := w.store(ctx, body)
		return err
	}, func(file logformat.File, content io.Reader) error {
		_, err := s.files.Put(ctx, jetstream.ObjectMeta{Name: file.Name, Metadata: file.Metadata}, content)
		return err
	})
	if err != nil {
		return w.end, fmt.Errorf("%w; the restore stopped after event %d, so run it again before you start a server", err, w.end.Seq)
	}
	return w.end, nil
}

// checkRestore checks that a backup is sound and goes on from loaded, and rewinds it.
func checkRestore(ctx context.Context, r io.ReadSeeker, loaded logformat.Position) error {
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return errors.New("a backup is read twice, so it must be a file and not a pipe")
	}
	follows := loaded.Seq == 0
	err := logformat.ReadBackup(r, func(c *logformat.Commit) error {
		follows = follows || c.End.Hash == loaded.Hash
		_, err := c.Events()
		return errors.Join(err, ctx.Err())
	}, logformat.CheckFile)
	if err != nil {
		return err
	}
	if !follows {
		return ErrNotEmpty
	}
	_, err = r.Seek(0, io.SeekStart)
	return err
}
