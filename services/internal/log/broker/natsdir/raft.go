package natsdir

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// The files of a Raft group, beside those of its log.
const (
	snapshotsDir = "snapshots"
	termFile     = "tav.idx"
	peersFile    = "peers.idx"

	peerIDSize = 8
	// snapshotHead is a snapshot's term (8 bytes), index (8) and the size of its peers (4).
	snapshotHead = 20
)

// MetaGroup is the Raft group that knows which streams there are.
const MetaGroup = "_meta_"

// IsKept reports whether a Raft group has files that matter: those of consumers do not.
func IsKept(group string) bool { return group == MetaGroup || strings.HasPrefix(group, "S-") }

// checkGroups notes what each group demands of its stream.
func (c *checker) checkGroups(ctx context.Context, demands map[string]demand) error {
	names, err := c.names(groupsDir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !IsKept(name) {
			continue
		}
		dir := filepath.Join(c.Path, groupsDir, name)
		want, err := c.checkGroup(ctx, dir)
		if err != nil {
			return err
		}
		var meta struct{ Metadata struct{ Stream string } }
		if text, _ := os.ReadFile(filepath.Join(dir, metaFile)); json.Unmarshal(text, &meta) == nil && meta.Metadata.Stream != "" {
			demands[meta.Metadata.Stream] = want
		}
	}
	return nil
}

func (c *checker) checkGroup(ctx context.Context, dir string) (stream demand, err error) {
	mark, marked := c.marks[GroupKey(filepath.Base(dir))]
	snapshot, err := readSnapshot(dir)
	if err != nil {
		return stream, err
	}
	want := demand{marked: marked}
	if mark.Last > snapshot.index {
		want.through = mark.Last
	}
	wal, err := c.read(ctx, dir, want)
	if err != nil {
		return stream, err
	}
	if err := wal.checkRun(snapshot.index+1, wal.last); err != nil {
		return stream, err
	}
	if marked {
		if err := cmp.Or(c.checkTerm(dir, mark.Term), c.checkPeers(dir)); err != nil {
			return stream, err
		}
	}
	// A replicated stream is synced only when its group takes a snapshot.
	stream = demand{replayed: wal.last > snapshot.index && !c.settled, behind: mark.Behind, index: max(wal.last, snapshot.index)}
	if state, err := server.DecodeStreamState(snapshot.data); err == nil {
		stream.through = state.LastSeq
	}
	return stream, nil
}

type snapshot struct {
	term, index uint64
	data        []byte
}

// readSnapshot returns the newest, which is the one that NATS reads.
func readSnapshot(dir string) (newest snapshot, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, snapshotsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return newest, unreadable(dir, err)
	}
	var path string
	for _, entry := range entries {
		var s snapshot
		_, _ = fmt.Sscanf(entry.Name(), "snap.%d.%d", &s.term, &s.index)
		if entry.Name() == fmt.Sprintf("snap.%d.%d", s.term, s.index) && cmp.Or(cmp.Compare(s.term, newest.term), cmp.Compare(s.index, newest.index)) > 0 {
			newest, path = s, filepath.Join(dir, snapshotsDir, entry.Name())
		}
	}
	if path == "" {
		return newest, nil
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return newest, unreadable(path, err)
	}
	body, ok := sealed(filepath.Base(dir), file)
	if !ok || len(body) < snapshotHead || int(le.Uint32(body[16:])) > len(body)-snapshotHead {
		return newest, damaged(path, "it does not match its checksum")
	}
	newest.data = body[snapshotHead+le.Uint32(body[16:]):]
	return newest, nil
}

// Term returns the term that a group has stored, or 0.
func (d Dir) Term(group string) uint64 {
	file, _ := os.ReadFile(filepath.Join(d.Path, groupsDir, group, termFile))
	if len(file) < 8 {
		return 0
	}
	return le.Uint64(file)
}

// HasGroup reports whether a group has a directory.
func (d Dir) HasGroup(group string) bool {
	_, err := os.Stat(filepath.Join(d.Path, groupsDir, group))
	return !errors.Is(err, fs.ErrNotExist)
}

// checkTerm checks a file that has no checksum: a term, and whom this server voted for.
func (c *checker) checkTerm(dir string, least uint64) error {
	// Elections take a second or more, and marks are a tenth of that old.
	const mostElections = 1 << 16
	path := filepath.Join(dir, termFile)
	file, err := os.ReadFile(path)
	switch {
	case least == 0:
		return nil
	case err != nil:
		return unreadable(path, err)
	case len(file) < 8 || le.Uint64(file) < least || le.Uint64(file) > least+mostElections:
		return damaged(path, "it does not hold term %d, or one soon after", least)
	case len(file) != 8 && len(file) != 8+peerIDSize:
		return damaged(path, "its vote is cut short")
	}
	return nil
}

// checkPeers checks another file without a checksum: the size of the group, the
// number of its known members, their ids, and two bytes that do not matter here.
func (c *checker) checkPeers(dir string) error {
	path := filepath.Join(dir, peersFile)
	file, err := os.ReadFile(path)
	if err != nil {
		return unreadable(path, err)
	}
	if len(file) < 10 || len(file) != 10+peerIDSize*int(le.Uint32(file[4:])) {
		return damaged(path, "it is not a whole list of servers")
	}
	size, known := le.Uint32(file), le.Uint32(file[4:])
	if size < known || known >= 3 && size != known && filepath.Base(dir) != MetaGroup {
		return damaged(path, "it lists %d servers for a group of %d", known, size)
	}
	for id := range slices.Chunk(file[8:len(file)-2], peerIDSize) {
		if c.resemblesPeer(string(id)) {
			return damaged(path, "it lists an unknown server, %q", id)
		}
	}
	return nil
}

// resemblesPeer tells a changed id from that of a server that has only just joined.
func (c *checker) resemblesPeer(id string) bool {
	if _, known := c.marks[PeerKey(id)]; known {
		return false
	}
	for key := range c.marks {
		if known, ok := strings.CutPrefix(key, PeerKey("")); ok && len(known) == peerIDSize && (known[:4] == id[:4] || known[4:] == id[4:]) {
			return true
		}
	}
	return false
}
