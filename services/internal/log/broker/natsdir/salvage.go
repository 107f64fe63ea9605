package natsdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// Loss is what a salvage could not save.
type Loss struct {
	// Commits is how many messages of the log were cut off, at least.
	Commits uint64
	// Files lack some of their bytes. The caller must delete them.
	Files []string
	// UnnamedFiles says that files may be gone whose names went with them.
	UnnamedFiles bool
}

// Salvage makes the directory that of a sound server on its own: it keeps the log
// up to its first damage, and each sound record of the files. Whatever it changes
// or removes goes to aside first. If it is cut off, it can be run again.
func (d Dir) Salvage(ctx context.Context, aside string) (loss Loss, err error) {
	s := salvager{Dir: d, aside: aside, marks: d.Marks.all()}
	streams := filepath.Join(d.Path, streamsDir)
	if loss.Commits, err = s.cutLog(ctx, filepath.Join(streams, store.LogStream)); err != nil {
		return loss, err
	}
	if err := s.siftFiles(ctx, filepath.Join(streams, store.FileStream), &loss); err != nil {
		return loss, err
	}
	d.Marks.Close()
	// A snapshot may be of a state that the log no longer reaches.
	return loss, s.remove(filepath.Join(streams, store.SnapshotStream), filepath.Join(streams, store.LeaseStream),
		filepath.Join(d.Path, groupsDir), filepath.Join(d.Path, marksFile))
}

type salvager struct {
	Dir
	aside string
	marks map[string]Mark
}

// keep returns the place in aside for a path.
func (s *salvager) keep(path string) (string, error) {
	kept := filepath.Join(s.aside, strings.TrimPrefix(path, s.Path))
	return kept, os.MkdirAll(filepath.Dir(kept), 0o700)
}

func (s *salvager) remove(paths ...string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		kept, err := s.keep(path)
		if err == nil {
			err = os.Rename(path, kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// read also drops the store's index, and a description that will not do. The
// stream is then made anew, over the blocks that are there.
func (s *salvager) read(ctx context.Context, dir string) (_ *contents, stored uint64, err error) {
	stored = max(s.marks[StreamKey(filepath.Base(dir))].Last, readIndex(dir).last)
	stale := []string{filepath.Join(dir, indexFile)}
	if s.Clustered || checkMeta(dir) != nil {
		stale = append(stale, filepath.Join(dir, metaFile), filepath.Join(dir, sumFile))
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), s.remove(stale...)); err != nil {
		return nil, 0, err
	}
	for {
		held, err := readStore(ctx, dir, 1, false)
		damage, isDamage := errors.AsType[*Damage](err)
		if !isDamage || filepath.Ext(damage.Path) != ".blk" {
			return held, stored, err
		}
		if err := s.remove(damage.Path); err != nil { // The disk cannot read it.
			return nil, 0, err
		}
	}
}

// sift rewrites a block with only the sound records that are wanted.
func (s *salvager) sift(b *block, wanted func(*record) bool) error {
	var kept []byte
	r := b.reader()
	err := withBytes(b.path, false, func(buf []byte) {
		r.walk(buf, func(at int, rec *record) {
			if wanted(rec) {
				kept = append(kept, buf[at:at+rec.size]...)
			}
		}, func(int, int) {})
	})
	if err != nil || int64(len(kept)) == b.size {
		return err
	}
	if len(kept) == 0 {
		return s.remove(b.path)
	}
	original, err := s.keep(b.path)
	if err == nil {
		err = os.Link(b.path, original)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(b.path, kept, 0o600)
}

func (s *salvager) cutLog(ctx context.Context, dir string) (lost uint64, err error) {
	log, stored, err := s.read(ctx, dir)
	if err != nil {
		return 0, err
	}
	end, _ := log.run(1)
	for _, b := range slices.Backward(log.blocks) {
		if b.last > end || len(b.flaws)+len(b.deleted) > 0 {
			if err := s.sift(b, func(rec *record) bool { return rec.seq <= end && !rec.deletes }); err != nil {
				return 0, err
			}
		}
	}
	if lost = max(stored, log.last) - end; lost == 0 && log.judge(demand{}) != nil {
		lost = 1
	}
	return lost, nil
}

func (s *salvager) siftFiles(ctx context.Context, dir string, loss *Loss) error {
	files, stored, err := s.read(ctx, dir)
	if err != nil {
		return err
	}
	for _, b := range files.blocks {
		if len(b.flaws) > 0 {
			if err := s.sift(b, func(*record) bool { return true }); err != nil {
				return err
			}
		}
	}
	for _, o := range files.brokenObjects() {
		loss.Files = append(loss.Files, o.name)
	}
	mark := s.marks[StreamKey(store.FileStream)]
	loss.UnnamedFiles = files.last < stored || len(files.flaws) > len(loss.Files) ||
		len(loss.Files) == 0 && mark.CountAt == files.last && files.live() < mark.Count
	return nil
}
