package natsdir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// span is the messages from first to last.
type span struct{ first, last uint64 }

// flaw is bytes of a block that are no sound record.
type flaw struct {
	path       string
	start, end int
	// after is the highest sequence that comes before it.
	after uint64
	// final says that no sound record follows it.
	final, unfinished bool
}

// block is what one file of messages holds.
type block struct {
	path  string
	index int
	size  int64

	spans   []span
	deleted []uint64
	last    uint64
	flaws   []flaw
	objects []objectRecord
	// The times of the first and the last message, and the last checksum, are for the index.
	firstTime, lastTime int64
	lastSum             uint64
}

// listBlocks returns a store's blocks in order, still unread.
func listBlocks(dir string) (blocks []*block, err error) {
	dir = filepath.Join(dir, blocksDir)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(dir, err)
	}
	for _, entry := range entries {
		number, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		index, err := strconv.Atoi(number)
		if !isBlock || err != nil {
			continue
		}
		b := &block{path: filepath.Join(dir, entry.Name()), index: index}
		if info, err := entry.Info(); err == nil {
			b.size = info.Size()
		}
		blocks = append(blocks, b)
	}
	slices.SortFunc(blocks, func(a, b *block) int { return cmp.Compare(a.index, b.index) })
	return blocks, nil
}

// buffers spare the collector a block's worth of garbage for each block.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// withBytes calls read with a file's bytes, which it must not keep. To skim, the
// file is mapped, so that what is not looked at is not read.
func withBytes(path string, skim bool, read func([]byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	size := int(info.Size())
	if skim {
		return mapped(file, size, read)
	}
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	*buf = slices.Grow((*buf)[:0], size)
	if size, err = file.ReadAt((*buf)[:size], 0); err != nil && !errors.Is(err, io.EOF) {
		return unreadable(path, err)
	}
	read((*buf)[:size:size])
	return nil
}

func mapped(file *os.File, size int, read func([]byte)) (err error) {
	path := file.Name()
	buf, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	defer syscall.Munmap(buf)               //nolint:errcheck // It fails only for what is not mapped.
	_ = unix.Madvise(buf, unix.MADV_RANDOM) // It only saves reading ahead.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = damaged(path, "the disk cannot read it")
		default:
			panic(cause)
		}
	}()
	read(buf)
	return nil
}

func (b *block) reader() recordReader {
	dir := filepath.Dir(filepath.Dir(b.path))
	r := recordReader{hash: newHash(fmt.Sprintf("%s-%d", filepath.Base(dir), b.index))}
	if strings.HasSuffix(filepath.Dir(dir), groupsDir) {
		r.subject = []byte{}
	} else if filepath.Base(dir) == store.LogStream {
		r.subject = []byte(store.LogSubject)
	}
	return r
}

// walk calls good for each record of the block, and bad for what lies between them.
func (r *recordReader) walk(buf []byte, good func(at int, rec *record), bad func(start, end int)) {
	var rec record
	var ok bool
	for at := 0; at < len(buf); {
		if rec, ok = r.parse(buf[at:], declaredSize(buf[at:])); ok {
			good(at, &rec)
			at += rec.size
		} else {
			size := r.skip(buf[at:])
			bad(at, at+size)
			at += size
		}
	}
}

func (b *block) read(skim bool) error {
	r := b.reader()
	r.skim = skim
	return withBytes(b.path, skim, func(buf []byte) {
		r.walk(buf, b.add, func(start, end int) {
			final := end == len(buf)
			b.flaws = append(b.flaws, flaw{b.path, start, end, b.last, final, final && r.unfinished(buf[start:])})
		})
	})
}

func (b *block) add(_ int, rec *record) {
	b.last = max(b.last, rec.seq)
	if rec.deletes {
		b.deleted = append(b.deleted, rec.seq)
		return
	}
	if b.lastTime, b.lastSum = rec.time, rec.sum; len(b.spans) == 0 {
		b.firstTime = rec.time
	}
	if n := len(b.spans) - 1; n >= 0 && b.spans[n].last+1 == rec.seq {
		b.spans[n].last = rec.seq
	} else {
		b.spans = append(b.spans, span{rec.seq, rec.seq})
	}
	if bytes.HasPrefix(rec.subject, []byte(objectPrefix)) {
		b.objects = append(b.objects, newObjectRecord(rec))
	}
}
