package natsdir

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	fastjson "github.com/goccy/go-json"
)

// An object's subjects are $O.BUCKET.M.NAME for its description, and $O.BUCKET.C.ID for its chunks.
const objectPrefix = "$O."

// objectRecord is a chunk, or the description of an object if it has a name.
type objectRecord struct {
	seq     uint64
	Name    string `json:"name"`
	ID      string `json:"nuid"`
	Chunks  int    `json:"chunks"`
	Deleted bool   `json:"deleted"`
}

func newObjectRecord(rec *record) objectRecord {
	o := objectRecord{seq: rec.seq}
	_, rest, _ := bytes.Cut(rec.subject[len(objectPrefix):], []byte("."))
	if id, isChunk := bytes.CutPrefix(rest, []byte("C.")); isChunk {
		o.ID = string(id)
	} else if bytes.HasPrefix(rest, []byte("M.")) {
		_ = fastjson.Unmarshal(rec.data, &o) // Its checksum holds, so at worst it describes nothing.
	}
	return o
}

// brokenObject is an object that lacks chunks.
type brokenObject struct {
	name, path string
	// misfiled says that a chunk is there, with the length of its subject changed.
	misfiled bool
}

func (s *contents) brokenObjects() (broken []brokenObject) {
	chunks, newest := map[string]int{}, map[string]*objectRecord{}
	for _, b := range s.blocks {
		for i := range b.objects {
			if o := &b.objects[i]; o.Name == "" {
				chunks[o.ID]++
			} else if !s.isDeleted(o.seq) {
				newest[o.Name] = o
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(newest)) {
		o := newest[name]
		if o.Deleted || chunks[o.ID] >= o.Chunks {
			continue
		}
		found := brokenObject{name: name, path: filepath.Join(s.dir, blocksDir)}
		for id := range chunks {
			found.misfiled = found.misfiled || id != o.ID && (strings.HasPrefix(id, o.ID) || strings.HasPrefix(o.ID, id))
		}
		broken = append(broken, found)
	}
	return broken
}
