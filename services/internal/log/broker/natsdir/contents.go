package natsdir

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// The files of a store, which is a stream or the log of a Raft group.
const (
	blocksDir = "msgs"
	indexFile = blocksDir + "/index.db"
	metaFile  = "meta.inf"
	sumFile   = "meta.sum"
)

// skimFrom is the size from which the jobs' files are too many to hash at each start.
const skimFrom = 1 << 30

// contents is what a store's blocks hold.
type contents struct {
	dir    string
	blocks []*block
	flaws  []flaw
	// last is the highest sequence, of a message or of a deletion.
	last uint64
	// deleted is sorted.
	deleted []uint64
}

// readStore may skim only where NATS will trust its index, and so read no block
// itself. A large record that is bad is then found when it is scrubbed or asked for.
func readStore(ctx context.Context, dir string, workers int, skim bool) (_ *contents, err error) {
	s := &contents{dir: dir}
	if _, err := os.Stat(dir); err != nil {
		return nil, unreadable(dir, err)
	}
	if s.blocks, err = listBlocks(dir); err != nil {
		return nil, err
	}
	var size int64
	for _, b := range s.blocks {
		size += b.size
	}
	skim = skim && size > skimFrom && filepath.Base(dir) == store.FileStream
	var group errgroup.Group
	group.SetLimit(workers)
	for _, b := range s.blocks {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return b.read(skim)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, b := range s.blocks {
		if n := len(s.flaws); n > 0 && b.last > 0 {
			s.flaws[n-1].final = false
		}
		for _, f := range b.flaws {
			f.after = max(f.after, s.last)
			s.flaws = append(s.flaws, f)
		}
		s.last, s.deleted = max(s.last, b.last), append(s.deleted, b.deleted...)
	}
	slices.Sort(s.deleted)
	s.deleted = slices.Compact(s.deleted)
	return s, nil
}

// demand is what a store must hold.
type demand struct {
	// through is the last message that is known to have been on the disk.
	through uint64
	// marked says that through is recent, so that the next may be a write that was cut off.
	marked bool
	// replayed says that NATS writes all that follows through again, from its Raft log.
	replayed bool
	// behind says that the store was still being copied, and so may end early.
	behind bool
	// index is the last entry of the stream's Raft log.
	index uint64
}

func (s *contents) judge(want demand) error {
	for _, f := range s.flaws {
		covered := f.after >= want.through
		torn := f.final && (covered || want.behind) && (f.unfinished || want.marked && f.after == want.through)
		if !torn && (!want.replayed || !covered) {
			return damaged(f.path, "the record at byte %d, after message %d, is not as it was written", f.start, f.after)
		}
	}
	if s.last < want.through && !want.behind {
		path := filepath.Join(s.dir, blocksDir)
		if n := len(s.blocks); n > 0 {
			path = s.blocks[n-1].path
		}
		return damaged(path, "it ends with message %d, and those up to %d were stored", s.last, want.through)
	}
	return nil
}

// run returns the end of the unbroken run of messages from first on, and the block that has it.
func (s *contents) run(first uint64) (last uint64, in *block) {
	last = first - 1
	for _, b := range s.blocks {
		for _, held := range b.spans {
			if held.first > last+1 {
				return last, in
			}
			last, in = max(last, held.last), b
		}
	}
	return last, in
}

// checkRun wants every message from first to last.
func (s *contents) checkRun(first, last uint64) error {
	end, in := s.run(first)
	if i, _ := slices.BinarySearch(s.deleted, first); i < len(s.deleted) && s.deleted[i] <= last {
		end = min(end, s.deleted[i]-1)
	}
	switch {
	case end >= last:
		return nil
	case in == nil:
		return damaged(filepath.Join(s.dir, blocksDir), "message %d is missing from it", end+1)
	default:
		return damaged(in.path, "message %d is missing from it, or the next block is", end+1)
	}
}

func (s *contents) isDeleted(seq uint64) bool {
	_, found := slices.BinarySearch(s.deleted, seq)
	return found
}

// live counts the messages that are not known to be deleted.
func (s *contents) live() (count uint64) {
	for _, b := range s.blocks {
		for _, held := range b.spans {
			from, _ := slices.BinarySearch(s.deleted, held.first)
			to, _ := slices.BinarySearch(s.deleted, held.last+1)
			count += held.last - held.first + 1 - uint64(to-from)
		}
	}
	return count
}

// checkMeta checks the description of a store, without which NATS passes it over.
func checkMeta(dir string) error {
	metaPath, sumPath := filepath.Join(dir, metaFile), filepath.Join(dir, sumFile)
	meta, err := os.ReadFile(metaPath)
	if err != nil {
		return unreadable(metaPath, err)
	}
	sum, err := os.ReadFile(sumPath)
	if err != nil {
		return unreadable(sumPath, err)
	}
	h := newHash(filepath.Base(dir))
	if _, _ = h.Write(meta); hex.EncodeToString(h.Sum(nil)) != string(sum) {
		return damaged(metaPath, "it does not match the checksum in %s", sumFile)
	}
	return nil
}
