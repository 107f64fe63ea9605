package journal

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A backup is a gzipped tar. Its entries under log/ hold commits, each as its
// size on a line and then as one message. Those under files/ hold the file store.
const (
	logEntries  = "log/"
	fileEntries = "files/"
	// endEntry is the last, and holds the log's head.
	endEntry = "head"
	// objectRecord is the PAX record that has a file's name, metadata and digest.
	objectRecord = "ROOST.object"
	logEntrySize = 4 << 20
)

type backup struct {
	j       *Journal
	archive *tar.Writer
	copied  map[string]bool
}

// Backup writes the log with its secrets, and the files, for [Journal.Restore].
// The pool may be at work meanwhile.
func (j *Journal) Backup(ctx context.Context, w io.Writer) error {
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	b := backup{j: j, archive: tar.NewWriter(zipped), copied: map[string]bool{}}
	// Files come and go while the log is copied, so they are copied before and after.
	if err := b.copyFiles(ctx); err != nil {
		return err
	}
	end, err := b.copyLog(ctx)
	if err != nil {
		return err
	}
	if err := b.copyFiles(ctx); err != nil {
		return err
	}
	return errors.Join(b.entry(endEntry, end.headLine()), b.archive.Close(), zipped.Close())
}

func (p Position) headLine() []byte { return fmt.Appendf(nil, "%d %s\n", p.Seq, p.Hash) }

func (b *backup) entry(name string, content []byte) error {
	if err := b.archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := b.archive.Write(content)
	return err
}

func (b *backup) copyLog(ctx context.Context) (end Position, err error) {
	var pending bytes.Buffer
	flush := func() error {
		defer pending.Reset()
		return b.entry(fmt.Sprintf("%s%020d", logEntries, end.Seq), pending.Bytes())
	}
	err = b.j.Read(ctx, Position{}, func(c *Commit) error {
		h := header{Format: format, First: c.First, Last: c.End.Seq, Time: c.time, Prev: end.Hash, Hash: c.End.Hash, Part: 1, Parts: 1}
		message, err := h.appendMessage(nil, c.lines)
		if err != nil {
			return err
		}
		fmt.Fprintf(&pending, "%d\n%s%s", len(message)+len(c.secrets), message, c.secrets)
		if end = c.End; pending.Len() < logEntrySize {
			return nil
		}
		return flush()
	})
	if err != nil || pending.Len() == 0 {
		return end, err
	}
	return end, flush()
}

func (b *backup) copyFiles(ctx context.Context) error {
	files, err := b.j.files.list(ctx)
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
	file, err := b.j.files.Get(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Info()
	if err != nil {
		return err
	}
	record, err := json.Marshal(info)
	if err != nil {
		return err
	}
	if err := b.archive.WriteHeader(&tar.Header{
		Name: fileEntries + url.PathEscape(name), Mode: 0o600, Size: int64(info.Size), ModTime: info.ModTime,
		PAXRecords: map[string]string{objectRecord: string(record)},
	}); err != nil {
		return err
	}
	_, err = io.Copy(b.archive, file)
	return err
}
