package logformat

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"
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

// File describes a file in a backup. The members are those of an object in NATS.
type File struct {
	Name     string            `json:"name"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Size     uint64            `json:"size"`
	ModTime  time.Time         `json:"mtime"`
	Digest   string            `json:"digest"`
}

// BackupWriter writes a backup: one log, and any files before and after it.
type BackupWriter struct {
	zipped  *gzip.Writer
	archive *tar.Writer
	end     Position
}

// NewBackupWriter begins a backup.
func NewBackupWriter(w io.Writer) *BackupWriter {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // Only a bad level is an error.
	return &BackupWriter{zipped: zipped, archive: tar.NewWriter(zipped)}
}

// Close marks the backup as whole.
func (b *BackupWriter) Close() error {
	return errors.Join(b.entry(endEntry, b.end.headLine()), b.archive.Close(), b.zipped.Close())
}

func (p Position) headLine() []byte { return fmt.Appendf(nil, "%d %s\n", p.Seq, p.Hash) }

func (b *BackupWriter) entry(name string, content []byte) error {
	if err := b.archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := b.archive.Write(content)
	return err
}

// WriteLog writes the commits.
func (b *BackupWriter) WriteLog(log Source) error {
	var pending bytes.Buffer
	flush := func() error {
		defer pending.Reset()
		return b.entry(fmt.Sprintf("%s%020d", logEntries, b.end.Seq), pending.Bytes())
	}
	err := log(func(c *Commit) error {
		h := Header{Format: format, First: c.First, Last: c.End.Seq, Time: c.time, Prev: b.end.Hash, Hash: c.End.Hash, Part: 1, Parts: 1}
		message, err := h.AppendMessage(nil, c.lines)
		if err != nil {
			return err
		}
		fmt.Fprintf(&pending, "%d\n%s%s", len(message)+len(c.secrets), message, c.secrets)
		if b.end = c.End; pending.Len() < logEntrySize {
			return nil
		}
		return flush()
	})
	if err != nil || pending.Len() == 0 {
		return err
	}
	return flush()
}

// WriteFile writes a file.
func (b *BackupWriter) WriteFile(file File, content io.Reader) error {
	record, err := json.Marshal(file)
	if err != nil {
		return err
	}
	if err := b.archive.WriteHeader(&tar.Header{
		Name: fileEntries + url.PathEscape(file.Name), Mode: 0o600, Size: int64(file.Size), ModTime: file.ModTime,
		PAXRecords: map[string]string{objectRecord: string(record)},
	}); err != nil {
		return err
	}
	_, err = io.Copy(b.archive, content)
	return err
}
