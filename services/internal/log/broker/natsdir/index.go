package natsdir

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// index is NATS's cache of what a store holds, which it checks and rebuilds itself.
type index struct {
	last uint64
	// current says that nothing was written after it.
	current bool
}

func readIndex(dir string) (x index) {
	file, _ := os.ReadFile(filepath.Join(dir, indexFile))
	body, ok := sealed(filepath.Base(dir), file)
	if !ok || len(body) < 2+sumSize {
		return x
	}
	// The messages, their bytes, and the first one's sequence and time come before.
	for r, field := bytes.NewReader(body[2:]), 0; field < 5; field++ {
		x.last, _ = binary.ReadUvarint(r)
	}
	if blocks, _ := listBlocks(dir); len(blocks) > 0 {
		_ = withBytes(blocks[len(blocks)-1].path, true, func(buf []byte) { x.current = bytes.HasSuffix(buf, body[len(body)-sumSize:]) })
	}
	return x
}

// writeLogIndex tells NATS what the check has found the log to hold. After a crash
// it would read every block again to learn that, and so double the time of a restart.
//
// NATS reads its blocks after all if the index is not of a version that it knows,
// or does not add up. So it does for a log that is not plain, which gets none.
func (s *contents) writeLogIndex() {
	const magic, version = 11, 4
	plain := len(s.blocks) > 0 && len(s.flaws) == 0 && len(s.deleted) == 0
	if !plain || slices.ContainsFunc(s.blocks, func(b *block) bool { return len(b.spans) != 1 }) || s.live() != s.last {
		return
	}
	first, last := s.blocks[0], s.blocks[len(s.blocks)-1]
	out := []byte{magic, version}
	numbers := func(values ...uint64) {
		for _, value := range values {
			out = binary.AppendUvarint(out, value)
		}
	}
	moment := func(seq uint64, time int64) { out = binary.AppendVarint(binary.AppendUvarint(out, seq), time) }
	var size uint64
	for _, b := range s.blocks {
		size += uint64(b.size)
	}
	numbers(s.last, size)
	moment(1, first.firstTime)
	moment(s.last, last.lastTime)
	// Its one subject: the name, the messages, and the first and last block that has one.
	numbers(1, uint64(len(store.LogSubject)))
	out = append(out, store.LogSubject...)
	numbers(s.last, uint64(first.index), uint64(last.index), uint64(len(s.blocks)))
	for _, b := range s.blocks {
		numbers(uint64(b.index), uint64(b.size))
		moment(b.spans[0].first, b.firstTime-first.firstTime)
		moment(b.spans[0].last, b.lastTime-first.firstTime)
		numbers(0, 0, 0) // No message is deleted, expires or is scheduled.
	}
	numbers(uint64(last.index))
	out = le.AppendUint64(out, last.lastSum)
	h := newHash(store.LogStream)
	_, _ = h.Write(out)
	_ = renameio.WriteFile(filepath.Join(s.dir, indexFile), h.Sum(out), 0o600, renameio.WithTempDir(s.dir)) // It only saves time.
}
