package logformat

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// ReadBackup calls each for the commits of a backup and file for its files. It
// checks the chain, the digests of the files that are read, and that the backup is whole.
func ReadBackup(r io.Reader, each func(*Commit) error, file func(File, io.Reader) error) error {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return fmt.Errorf("this is not a Roost backup: %w", err)
	}
	archive, log := tar.NewReader(zipped), NewAssembler(Position{})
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

func readCommits(entry *bufio.Reader, log *Assembler, each func(*Commit) error) error {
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
		commit, err := log.Add(message.Bytes())
		if commit != nil {
			err = each(commit)
		}
		if err != nil {
			return err
		}
	}
}

func readFile(entry *tar.Header, content io.Reader, take func(File, io.Reader) error) error {
	var info File
	if err := json.Unmarshal([]byte(entry.PAXRecords[objectRecord]), &info); err != nil {
		return fmt.Errorf("the backup's entry %q is damaged: %w", entry.Name, err)
	}
	sum := sha256.New()
	return take(info, readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		if sum.Write(p[:n]); errors.Is(err, io.EOF) && "SHA-256="+base64.URLEncoding.EncodeToString(sum.Sum(nil)) != info.Digest {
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
		return Damaged(end.Seq+1, "the backup's log ends before its head")
	}
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// CheckFile reads a file of a backup for its digest alone.
func CheckFile(_ File, content io.Reader) error {
	_, err := io.Copy(io.Discard, content)
	return err
}
