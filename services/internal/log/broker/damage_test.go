package broker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/log/broker/natsdir"
	"github.com/roost-sched/roost/services/internal/log/store"
)

var (
	damageSeeds = flag.Int("damage-seeds", 0, "try so many seeded kinds of damage, in place of a few")
	damageFrom  = flag.Int("damage-from", 0, "the first seed of the damage")
)

// holdings is all that a pool was told is stored.
type holdings struct {
	end   journal.Position
	files map[string][]byte
}

// addTo stores commits and files of many sizes, and replaces and deletes some files.
func (h *holdings) addTo(t *testing.T, j *store.Store, random *rand.Rand, rounds, largest int) {
	t.Helper()
	ctx := t.Context()
	if h.files == nil {
		h.files = map[string][]byte{}
	}
	w := must(j.NewWriter(ctx, h.end))(t)
	for round := range rounds {
		h.end = must(w.Append(ctx, after(h.end, note(random.IntN(largest>>random.IntN(12)+1)))))(t)
		name := fmt.Sprint("file", random.IntN(rounds))
		if _, stored := h.files[name]; stored && round%2 == 0 {
			check(t, j.Files().Delete(ctx, name))
			delete(h.files, name)
			continue
		}
		h.files[name] = make([]byte, random.IntN(largest>>random.IntN(12)+1))
		must(rand.NewChaCha8([32]byte{byte(round)}).Read(h.files[name]))(t)
		must(j.Files().Put(ctx, jetstream.ObjectMeta{Name: name}, bytes.NewReader(h.files[name])))(t)
	}
	check(t, j.SaveSnapshot(ctx, h.end, func(w io.Writer) error { _, err := io.WriteString(w, "state"); return err }))
}

func (h *holdings) wantWhole(t *testing.T, j *store.Store) {
	t.Helper()
	if got := end(t, j); got != h.end {
		t.Errorf("the log ends at %+v, want %+v", got, h.end)
	}
	for name, want := range h.files {
		if got := must(io.ReadAll(must(j.Files().Get(t.Context(), name))(t)))(t); !bytes.Equal(got, want) {
			t.Errorf("%s has changed", name)
		}
	}
}

// crashImage copies a data directory as a kill would leave it.
func crashImage(t *testing.T, b *Broker) string {
	t.Helper()
	for range 2 {
		b.node.mark(true)
	}
	return copyOf(t, b.node.dataDir())
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	to := t.TempDir()
	// NATS deletes some files in the background, even after it has stopped.
	eventually(t, "a copy meets no file that vanishes", func() bool {
		check(t, os.RemoveAll(to))
		err := os.CopyFS(to, os.DirFS(dir))
		if !errors.Is(err, fs.ErrNotExist) {
			check(t, err)
		}
		return err == nil
	})
	return to
}

func fingerprints(t *testing.T, dir string) map[string]events.Digest {
	t.Helper()
	all := map[string]events.Digest{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			all[path] = events.DigestOf(content)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return all
}

// recordStarts returns where the records of a block begin.
func recordStarts(block []byte) (starts []int) {
	for at := 0; at+4 <= len(block); at += max(1, int(binary.LittleEndian.Uint32(block[at:])&^(1<<31))) {
		starts = append(starts, at)
	}
	return starts
}

// spoil flips a bit of one of NATS's files, cuts it short or deletes it. Blocks
// are drawn more often, and so are their records' heads and ends.
func spoil(t *testing.T, dataDir string, random *rand.Rand) {
	t.Helper()
	var files []string
	check(t, filepath.Walk(filepath.Join(dataDir, "nats"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Size() > 0 {
			if files = append(files, path); filepath.Ext(path) == ".blk" {
				files = append(files, path, path)
			}
		}
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.Name() == "__msgs__" {
			return filepath.SkipDir // NATS is deleting it.
		}
		return err
	}))
	path := files[random.IntN(len(files))]
	content := must(os.ReadFile(path))(t)
	kind, at := random.IntN(10), random.IntN(len(content))
	if filepath.Ext(path) == ".blk" && kind%2 == 0 {
		starts := recordStarts(content)
		if at = starts[len(starts)-1]; random.IntN(3) > 0 {
			at = starts[random.IntN(len(starts))]
		}
		if kind < 5 {
			at += random.IntN(min(40, len(content)-at))
		}
	}
	switch {
	case kind < 5:
		t.Logf("flipping a bit at %d of %d in %s", at, len(content), path)
		content[at] ^= 1 << random.IntN(8)
		check(t, os.WriteFile(path, content, 0o600))
	case kind < 9:
		t.Logf("cutting at %d of %d in %s", at, len(content), path)
		check(t, os.Truncate(path, int64(at)))
	default:
		t.Logf("deleting %s", path)
		check(t, os.Remove(path))
	}
}

func eachSeed(t *testing.T, few int, try func(*testing.T, *rand.Rand)) {
	for i := range cmp.Or(*damageSeeds, few) {
		seed := *damageFrom + i
		t.Run(fmt.Sprint(seed), func(t *testing.T) { try(t, rand.New(rand.NewPCG(uint64(seed), 13))) })
	}
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

func TestDamageToOneServerEndsWholeOrInARefusal(t *testing.T) {
	t.Parallel()
	// The log and the files each take several blocks, and the crash comes after a clean stop.
	cfg, random := Config{DataDir: t.TempDir()}, rand.New(rand.NewPCG(1, 1))
	var held holdings
	b, _ := start(t, cfg)
	held.addTo(t, must(b.Journal(t.Context()))(t), random, 40, 4<<20)
	b.Close()
	b, _ = start(t, cfg)
	held.addTo(t, must(b.Journal(t.Context()))(t), random, 30, 1<<20)
	images := []string{crashImage(t, b), cfg.DataDir}
	b.Close()
	for _, stream := range []string{store.LogStream, store.FileStream} {
		if blocks := must(filepath.Glob(filepath.Join(cfg.DataDir, "nats/*/*/*", stream, "msgs/*.blk")))(t); len(blocks) < 2 {
			t.Fatalf("%s has only %v", stream, blocks)
		}
	}
	eachSeed(t, 12, func(t *testing.T, random *rand.Rand) {
		cfg := Config{DataDir: copyOf(t, images[random.IntN(2)]), Log: quiet()}
		spoil(t, cfg.DataDir, random)
		streams := filepath.Join(cfg.DataDir, "nats/jetstream/$G/streams")
		before := fingerprints(t, streams)
		b, err := Start(t.Context(), cfg)
		if err == nil {
			defer b.Close()
			t.Log("outcome: whole")
			held.wantWhole(t, must(b.Journal(t.Context()))(t))
			return
		}
		t.Log("outcome: refused:", err)
		if !strings.Contains(err.Error(), streams) || !strings.Contains(err.Error(), "roost salvage --data "+cfg.DataDir) {
			t.Error("the refusal lacks the place or the remedy")
		}
		if !maps.Equal(before, fingerprints(t, streams)) {
			t.Error("the refusal changed the files")
		}
		held.wantSalvage(t, cfg)
	})
}

// wantSalvage wants the server to start after a salvage, with all that it did not say was lost.
func (h *holdings) wantSalvage(t *testing.T, cfg Config) {
	t.Helper()
	done := must(Salvage(t.Context(), cfg.DataDir, true, quiet()))(t)
	if done.Commits == 0 != (done.End == h.end) {
		t.Errorf("the log ended at %+v, and the salvage says %+v", h.end, done)
	}
	b, _ := start(t, Config{DataDir: cfg.DataDir})
	j := must(b.Journal(t.Context()))(t)
	left := holdings{end: done.End, files: maps.Clone(h.files)}
	maps.DeleteFunc(left.files, func(name string, want []byte) bool {
		info, err := j.Files().GetInfo(t.Context(), name)
		return slices.Contains(done.Files, name) || done.UnnamedFiles && (err != nil || info.Size != uint64(len(want)))
	})
	left.wantWhole(t, j)
	appendNote(t, j)
}

func logBlock(dataDir string) string {
	return filepath.Join(dataDir, "nats/jetstream/$G/streams", store.LogStream, "msgs/1.blk")
}

func logIndex(dataDir string) string {
	return filepath.Join(filepath.Dir(logBlock(dataDir)), "index.db")
}

func flip(t *testing.T, path string, at int) {
	t.Helper()
	file := must(os.OpenFile(path, os.O_RDWR, 0))(t)
	defer file.Close()
	var b [1]byte
	must(file.ReadAt(b[:], int64(at)))(t)
	b[0] ^= 1
	must(file.WriteAt(b[:], int64(at)))(t)
}

func TestTheCheckWritesTheIndexThatNATSWould(t *testing.T) {
	t.Parallel()
	cfg := Config{DataDir: t.TempDir()}
	b, _ := start(t, cfg)
	w := must(must(b.Journal(t.Context()))(t).NewWriter(t.Context(), journal.Position{}))(t)
	must(w.Append(t.Context(), after(journal.Position{}, note(9<<20))))(t)
	b.Close()
	want := must(os.ReadFile(logIndex(cfg.DataDir)))(t)
	check(t, os.Remove(logIndex(cfg.DataDir)))
	must(must(newNode(&cfg))(t).dir.Check(t.Context()))(t)
	if got := must(os.ReadFile(logIndex(cfg.DataDir)))(t); !bytes.Equal(got, want) {
		t.Errorf("got\n%x, want\n%x", got, want)
	}
}

func TestATornWriteIsNoDamageUnlessItWasAcknowledged(t *testing.T) {
	t.Parallel()
	b, _ := start(t, Config{DataDir: t.TempDir()})
	j := must(b.Journal(t.Context()))(t)
	at := appendNote(t, j)
	before := crashImage(t, b)
	must(must(j.NewWriter(t.Context(), at))(t).Append(t.Context(), after(at, note(3000))))(t)
	acknowledged := copyOf(t, b.node.dataDir())
	whole := must(os.ReadFile(logBlock(acknowledged)))(t)
	last := recordStarts(whole)[1]
	for name, torn := range map[string][]byte{
		"in its head": whole[:last+9], "in its data": whole[:len(whole)-100], "never begun": whole[:last],
		"all blank":    append(whole[:last:last], make([]byte, len(whole)-last)...),
		"with a blank": slices.Concat(whole[:last+500], make([]byte, 512), whole[last+1012:]),
	} {
		t.Run(name, func(t *testing.T) {
			for _, byOlderRelease := range []bool{false, true} {
				cfg := Config{DataDir: copyOf(t, before)}
				check(t, os.WriteFile(logBlock(cfg.DataDir), torn, 0o600))
				if byOlderRelease {
					check(t, os.Remove(filepath.Join(cfg.DataDir, "nats/marks")))
				}
				b, _ := start(t, cfg)
				if got := appendNote(t, must(b.Journal(t.Context()))(t)); got.Seq != at.Seq+1 {
					t.Errorf("the log goes on at %+v", got)
				}
			}
			cfg := Config{DataDir: copyOf(t, acknowledged)}
			check(t, os.WriteFile(logBlock(cfg.DataDir), torn, 0o600))
			wantRefusal(t, cfg, logBlock(cfg.DataDir))
		})
	}
}

func TestEveryBitOfARecordsHeadCountsEvenWithoutMarks(t *testing.T) {
	t.Parallel()
	b, _ := start(t, Config{DataDir: t.TempDir()})
	j := must(b.Journal(t.Context()))(t)
	appendNote(t, j)
	appendNote(t, j)
	image := crashImage(t, b)
	check(t, os.Remove(filepath.Join(image, "nats/marks")))
	dir := natsdir.Dir{Path: filepath.Join(image, "nats"), Marks: natsdir.OpenMarks(filepath.Join(image, "nats"))}
	must(dir.Check(t.Context()))(t)
	check(t, os.Remove(logIndex(image)))
	block := must(os.ReadFile(logBlock(image)))(t)
	for _, start := range recordStarts(block) {
		for bit := range 40 * 8 {
			changed := slices.Clone(block)
			changed[start+bit/8] ^= 1 << (bit % 8)
			check(t, os.WriteFile(logBlock(image), changed, 0o600))
			if _, err := dir.Check(t.Context()); !isDamage(err) {
				t.Errorf("bit %d of the record at %d: got %v", bit, start, err)
			}
		}
	}
}

func TestAServerOnItsOwnStopsAtDamageThatComesWhileItRuns(t *testing.T) {
	t.Parallel()
	cfg := Config{DataDir: t.TempDir()}
	b, _ := start(t, cfg)
	var held holdings
	held.addTo(t, must(b.Journal(t.Context()))(t), rand.New(rand.NewPCG(1, 1)), 5, 1000)
	flip(t, logBlock(cfg.DataDir), recordStarts(must(os.ReadFile(logBlock(cfg.DataDir)))(t))[2]+200)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check(t, b.conn.Publish(scrubSubject, nil))
	if err := b.Watch(ctx); err == nil || !strings.Contains(err.Error(), logBlock(cfg.DataDir)) {
		t.Errorf("got %v", err)
	}
}
