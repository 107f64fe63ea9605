package journal

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrNotEmpty says that a restore met a log other than the backup's.
var ErrNotEmpty = errors.New("it needs an empty data directory or NATS account, and this one holds another log")

// ReadBackup calls each for the commits of a backup, and checks their chain,
// the files' digests, and that the backup is whole.
func ReadBackup(r io.Reader, each func(*Commit) error) error {
	return readBackup(r, each, func(_ jetstream.ObjectMeta, content io.Reader) error {
		_, err := io.Copy(io.Discard, content)
		return err
	})
}

// Restore loads a backup, with the checks of [ReadBackup], and returns the end
// of the log. The log must be empty, or as a restore of this backup left it.
//
// The start of a log is itself a log, so half a restore would pass for a pool.
// Restore therefore reads the backup twice, and stores nothing until it has
// checked all of it.
func (j *Journal) Restore(ctx context.Context, r io.ReadSeeker) (Position, error) {
	loaded, _, err := j.end(ctx)
	if err == nil {
		err = checkRestore(ctx, r, loaded)
	}
	if err != nil {
		return loaded, fmt.Errorf("%w; nothing was restored", err)
	}
	w, err := j.NewWriter(ctx, loaded)
	if err != nil {
		return loaded, err
	}
	err = readBackup(r, func(c *Commit) error {
		if c.End.Seq <= loaded.Seq {
			return nil
		}
		if j.opts.Room(len(c.lines)+len(c.secrets)) != RoomForAll {
			return ErrFull
		}
		_, err := w.store(ctx, c.End.Seq, c.time, slices.Concat(c.lines, c.secrets), len(c.lines))
		return err
	}, func(meta jetstream.ObjectMeta, content io.Reader) error {
		_, err := j.files.Put(ctx, meta, content)
		return err
	})
	if err != nil {
		return w.end, fmt.Errorf("%w; the restore stopped after event %d, so run it again before you start a server", err, w.end.Seq)
	}
	return w.end, nil
}

// checkRestore checks that a backup is sound and goes on from loaded, and rewinds it.
func checkRestore(ctx context.Context, r io.ReadSeeker, loaded Position) error {
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return errors.New("a backup is read twice, so it must be a file and not a pipe")
	}
	follows := loaded.Seq == 0
	err := ReadBackup(r, func(c *Commit) error {
		follows = follows || c.End.Hash == loaded.Hash
		_, err := c.Events()
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	if !follows {
		return ErrNotEmpty
	}
	_, err = r.Seek(0, io.SeekStart)
	return err
}

func readBackup(r io.Reader, each func(*Commit) error, file func(jetstream.ObjectMeta, io.Reader) error) error {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return fmt.Errorf("this is not a Roost backup: %w", err)
	}
	archive, log := tar.NewReader(zipped), newAssembler(Position{})
	for {
		entry, err := archive.Next()
		switch {
		case err != nil:
		case strings.HasPrefix(entry.Name, logEntries):
			err = readCommits(bufio.NewReader(archive), log, each)
		case strings.HasPrefix(entry.Name, fileEntries):
			err = readFile(entry, archive, file)
		case entry.Name == endEntry:
			return readEnd(archive, zipped, log.end)
		default:
			err = fmt.Errorf("this is not a backup that this Roost reads: it has the entry %q", entry.Name)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the backup is cut short")
		} else if err != nil {
			return err
		}
	}
}

func readCommits(entry *bufio.Reader, log *assembler, each func(*Commit) error) error {
	for {
		if _, err := entry.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		var size int64
		var message bytes.Buffer
		if _, err := fmt.Fscanf(entry, "%d\n", &size); err != nil {
			return fmt.Errorf("the backup is damaged: %w", err)
		}
		if _, err := io.CopyN(&message, entry, size); err != nil {
			return err
		}
		commit, err := log.add(message.Bytes())
		if commit != nil {
			err = each(commit)
		}
		if err != nil {
			return err
		}
	}
}

func readFile(entry *tar.Header, content io.Reader, take func(jetstream.ObjectMeta, io.Reader) error) error {
	var info jetstream.ObjectInfo
	if err := json.Unmarshal([]byte(entry.PAXRecords[objectRecord]), &info); err != nil {
		return fmt.Errorf("the backup's entry %q is damaged: %w", entry.Name, err)
	}
	sum := sha256.New()
	return take(info.ObjectMeta, readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		if sum.Write(p[:n]); errors.Is(err, io.EOF) && jetstream.GetObjectDigestValue(sum) != info.Digest {
			return 0, fmt.Errorf("the backup's entry %q does not match its digest", entry.Name)
		}
		return n, err
	}))
}

func readEnd(entry, rest io.Reader, end Position) error {
	head, err := io.ReadAll(io.LimitReader(entry, 1<<10))
	if err == nil {
		_, err = io.Copy(io.Discard, rest) // gzip checks its sum at the end.
	}
	if err != nil {
		return fmt.Errorf("the backup is damaged or cut short: %w", err)
	}
	if !bytes.Equal(head, end.headLine()) {
		return damaged(end.Seq+1, "the backup's log ends before its head")
	}
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
