// Package natsdir reads the files of an embedded NATS, to find damage before
// NATS does. NATS takes any bad record for a torn write, and cuts it off with
// all that follows; and it cannot tell that a file is short or gone.
//
// The layouts are those of the nats-server in go.mod. The tests write with that
// server, so a release that changes one fails them.
package natsdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// Where NATS keeps streams, and the Raft groups that replicate them.
const (
	streamsDir = "jetstream/$G/streams"
	groupsDir  = "jetstream/$SYS/_js_"
)

// Damage is a place where a server's copy is not what was stored.
type Damage struct {
	// Path is the file or directory.
	Path    string
	Problem string
}

func (d *Damage) Error() string { return d.Path + ": " + d.Problem }

func damaged(path, format string, args ...any) error {
	return &Damage{Path: path, Problem: fmt.Sprintf(format, args...)}
}

// unreadable is damage unless the cause lies outside the file, as a lack of rights does.
func unreadable(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return damaged(path, "it is missing")
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.EBADMSG), errors.Is(err, syscall.EISDIR):
		return damaged(path, "it cannot be read: %v", errors.Unwrap(err))
	}
	return err
}

// Dir is the directory of one NATS server.
type Dir struct {
	Path string
	// Clustered says that Raft replicates the streams.
	Clustered bool
	// Marks say how much the files held at least.
	Marks *Marks
}

// Check returns the first [*Damage] in the files of a NATS that is not running.
// It changes only what holds nothing of worth: it deletes damaged caches, which
// it returns, and the descriptions of streams that a crash left half made. If all
// is sound, it brings the log's index up to date.
func (d Dir) Check(ctx context.Context) (dropped []error, err error) {
	c := checker{Dir: d, marks: d.Marks.all()}
	if err = c.run(ctx); err != nil {
		return c.dropped, err
	}
	d.Marks.Forget(doubtKey)
	if c.log != nil && !d.Clustered && !readIndex(c.log.dir).current {
		c.log.writeLogIndex()
	}
	return c.dropped, nil
}

const doubtKey = "doubt"

// Doubt has checks read every byte, however many there are, until one passes.
func (d Dir) Doubt() { d.Marks.Update(doubtKey, func(*Mark) {}) }

// HasLog reports whether the log's stream has a directory.
func (d Dir) HasLog() bool {
	_, err := os.Stat(filepath.Join(d.Path, streamsDir, store.LogStream))
	return err == nil
}

// Scrub is Check while NATS runs: it changes nothing, and uses one core. NATS
// may change the files under it, so what it finds is only a suspicion. Until it
// has settled, a cluster's node may still be writing its streams again after a crash.
func (d Dir) Scrub(ctx context.Context, settled bool) error {
	c := checker{Dir: d, marks: d.Marks.all(), live: true, settled: settled}
	return c.run(ctx)
}

type checker struct {
	Dir
	// marks are taken before any file is read, so the files are at least as new.
	marks         map[string]Mark
	live, settled bool
	log           *contents
	dropped       []error
}

func (c *checker) run(ctx context.Context) error {
	demands := map[string]demand{}
	if c.Clustered {
		if err := c.checkGroups(ctx, demands); err != nil {
			return err
		}
	}
	names, err := c.names(streamsDir)
	if err != nil {
		return err
	}
	if !c.Clustered && len(names) > 0 {
		names = append(names, store.LogStream) // It is made first.
	}
	names = slices.AppendSeq(names, maps.Keys(demands))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		dir := filepath.Join(c.Path, streamsDir, name)
		err := c.checkStream(ctx, dir, demands[name])
		if _, isDamage := errors.AsType[*Damage](err); isDamage && !c.Clustered && name == store.SnapshotStream {
			err = c.dropCache(dir, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// names lists the stores that are in a directory, or that a mark says were.
func (c *checker) names(parent string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(c.Path, parent))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(filepath.Join(c.Path, parent), err)
	}
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	for key := range c.marks {
		if name, ok := strings.CutPrefix(key, markPrefix(parent)); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (c *checker) dropCache(dir string, damage error) error {
	if c.live {
		return nil // A snapshot that cannot be read is passed over.
	}
	c.dropped = append(c.dropped, damage)
	c.Marks.Forget(StreamKey(filepath.Base(dir)))
	return os.RemoveAll(dir)
}

// checkStream takes what the stream's Raft group demands, if it has one.
func (c *checker) checkStream(ctx context.Context, dir string, want demand) error {
	name := filepath.Base(dir)
	mark, marked := c.marks[StreamKey(name)]
	if !c.Clustered {
		want = demand{through: max(mark.Last, readIndex(dir).last), marked: marked}
	} else if !want.replayed {
		want.through = max(want.through, mark.Last)
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && c.Clustered && want.through == 0 {
		return nil
	}
	s, err := c.read(ctx, dir, want)
	if err != nil {
		return err
	}
	if name == store.LogStream {
		c.log = s
		through := s.last
		if want.replayed {
			through = min(through, want.through)
		}
		if err := s.checkRun(1, through); err != nil {
			return err
		}
	}
	if marked && mark.CountAt == s.last && mark.CountIndex == want.index && len(s.flaws) == 0 && s.live() < mark.Count {
		return damaged(filepath.Join(dir, blocksDir), "%d of the %d messages of %s are missing", mark.Count-s.live(), mark.Count, name)
	}
	for _, o := range s.brokenObjects() {
		// Every replica lacks the same chunks if a file was renewed while it was deleted.
		if !c.Clustered || o.misfiled {
			return damaged(o.path, "part of the file %s is missing", o.name)
		}
	}
	return nil
}

// mostWorkers bounds the blocks that are in memory at once.
const mostWorkers = 8

// read checks what streams and Raft logs have in common.
func (c *checker) read(ctx context.Context, dir string, want demand) (*contents, error) {
	workers, skim := min(runtime.GOMAXPROCS(0), mostWorkers), false
	if c.live {
		workers = 1
	} else {
		_, doubted := c.marks[doubtKey]
		skim = !doubted && readIndex(dir).current
	}
	s, err := readStore(ctx, dir, workers, skim)
	if err != nil {
		return nil, err
	}
	if err := s.judge(want); err != nil {
		return nil, err
	}
	err = checkMeta(dir)
	if _, isDamage := errors.AsType[*Damage](err); isDamage && s.last == 0 && len(s.flaws) == 0 {
		if c.live {
			return s, nil
		}
		return s, errors.Join(os.RemoveAll(filepath.Join(dir, metaFile)), os.RemoveAll(filepath.Join(dir, sumFile)))
	}
	return s, err
}
