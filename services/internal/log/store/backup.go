package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/logformat"
)

// Export writes the log without secrets, as [logformat.WriteExport] says.
func (s *Store) Export(ctx context.Context, w io.Writer) error {
	return logformat.WriteExport(w, s.source(ctx))
}

func (s *Store) source(ctx context.Context) logformat.Source {
	return func(each func(*logformat.Commit) error) error { return s.Read(ctx, logformat.Position{}, each) }
}

type backup struct {
	s      *Store
	out    *logformat.BackupWriter
	copied map[string]bool
}

// Backup writes the log with its secrets, and the files, for [Store.Restore].
// The pool may be at work meanwhile.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	b := backup{s: s, out: logformat.NewBackupWriter(w), copied: map[string]bool{}}
	// Files come and go while the log is copied, so they are copied before and after.
	if err := b.copyFiles(ctx); err != nil {
		return err
	}
	if err := b.out.WriteLog(s.source(ctx)); err != nil {
		return err
	}
	if err := b.copyFiles(ctx); err != nil {
		return err
	}
	return b.out.Close()
}

func (b *backup) copyFiles(ctx context.Context) error {
	files, err := b.s.files.list(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		if b.copied[file.Name] {
			continue
		}
		b.copied[file.Name] = true
		if err := b.copyFile(ctx, file.Name); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return fmt.Errorf("copying the file %s: %w", file.Name, err)
		}
	}
	return nil
}

func (b *backup) copyFile(ctx context.Context, name string) error {
	file, err := b.s.files.Get(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Info()
	if err != nil {
		return err
	}
	return b.out.WriteFile(logformat.File{Name: name, Metadata: info.Metadata, Size: info.Size, ModTime: info.ModTime, Digest: info.Digest}, file)
}
