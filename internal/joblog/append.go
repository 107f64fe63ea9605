package joblog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/retry"
)

// OpenFlags is how to open a file for [Append].
const OpenFlags = os.O_RDWR | os.O_APPEND | os.O_CREATE

// Unknown is the size of a file of which the caller knows nothing.
const Unknown = -1

// LockPatience is a fair time to wait for another writer's lock.
const LockPatience = 2 * time.Second

// ByPath groups entries by their files, and keeps their order.
func ByPath(entries []api.JobLogEntry) (files [][]api.JobLogEntry) {
	index := map[string]int{}
	for i := range entries {
		at, ok := index[entries[i].Path]
		if !ok {
			at, index[entries[i].Path] = len(files), len(files)
			files = append(files, nil)
		}
		files[at] = append(files[at], entries[i])
	}
	return files
}

// Append adds those of the entries that a file lacks, durably, and returns its
// size. The file itself says what it has, so any number of writers may try the
// same entries, at once or after a crash. It is locked until it is closed.
// Past the deadline, another's lock is ignored.
//
// A caller that knows the file to have had none of the entries at some size
// gives that size, and unless the size has changed the file is not read.
func Append(file *os.File, entries []api.JobLogEntry, lackedAt int64, deadline time.Time) (size int64, err error) {
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return Unknown, err // The user asked for /dev/null.
	} else if !info.Mode().IsRegular() {
		return Unknown, errors.New("it is not a regular file")
	}
	lock(file, deadline)
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return Unknown, err
	}
	var has contents
	if size != lackedAt && size > 0 {
		if has, err = scan(io.NewSectionReader(file, 0, size), entries); err != nil {
			return Unknown, err
		}
	}
	text := has.lacks(entries)
	if _, err := file.Write(text); err != nil {
		// Readers must not meet half an entry.
		return Unknown, errors.Join(err, file.Truncate(size))
	}
	return size + int64(len(text)), file.Sync()
}

// lock gives up in the end, since anyone who can read the file can hold its lock
// and some network filesystems have none. Entries matter more.
func lock(file *os.File, deadline time.Time) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	held := func(err error) bool { return errors.Is(err, syscall.EWOULDBLOCK) }
	_ = retry.While(ctx, 5*time.Millisecond, held, func() error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) })
}

// moment is a second in the life of a job.
type moment struct {
	job   events.JobID
	stamp string
}

// contents is what a file has of some entries' moments, and after its last whole entry.
type contents struct {
	counts map[moment]int
	rest   []byte
}

func scan(r io.Reader, entries []api.JobLogEntry) (contents, error) {
	has := contents{counts: make(map[moment]int, len(entries))}
	for i := range entries {
		has.counts[moment{entries[i].Job, stamp(&entries[i])}] = 0
	}
	// An image size at the end is the first part of an entry that was cut short.
	var size []byte
	for log := NewReader(r); ; {
		found, err := log.Next()
		switch {
		case errors.Is(err, io.EOF):
			has.rest = slices.Concat(size, log.Rest())
			return has, nil
		case errors.Is(err, ErrMalformed):
			size = nil
		case err != nil:
			return has, err
		case found.Code == api.LogImageSize:
			size = bytes.Clone(found.Text)
		default:
			size = nil
			if n, ok := has.counts[moment{found.Job, found.Stamp}]; ok {
				has.counts[moment{found.Job, found.Stamp}] = n + 1
			}
		}
	}
}

// lacks returns the text to add. It completes an entry that a crash cut short.
func (c *contents) lacks(entries []api.JobLogEntry) (text []byte) {
	for i := range entries {
		if e := &entries[i]; c.counts == nil || e.Ordinal >= c.counts[moment{e.Job, stamp(e)}] {
			text = Format(text, e)
		}
	}
	if len(text) == 0 || len(c.rest) == 0 {
		return text
	}
	// Other text, such as the job's own output, may come before the part.
	for start := 0; start < len(c.rest); {
		if remainder, ok := bytes.CutPrefix(text, c.rest[start:]); ok {
			return remainder
		}
		end := bytes.IndexByte(c.rest[start:], '\n')
		if end < 0 {
			return append([]byte{'\n'}, text...)
		}
		start += end + 1
	}
	return text
}
