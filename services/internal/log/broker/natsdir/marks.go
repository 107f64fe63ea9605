package natsdir

import (
	"bytes"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The marks' file has slots of a fixed size, so that one write within a sector
// changes one mark, and a full disk does not stop it.
const (
	marksFile = "marks"
	slotSize  = 128
	slotCount = 64
	keySize   = 80
)

// Mark says how much a stream or a Raft group has held. It is set after the
// fact and may lag, so files that hold less were cut, and files may hold more.
type Mark struct {
	// Last is a stream's last message, or a group's last committed entry.
	Last uint64
	Term uint64
	// Count is how many messages a stream had while CountAt was its last, and
	// CountIndex that of its group. It shows a loss amid deleted messages.
	Count, CountAt, CountIndex uint64
	// Behind says that the group's stream was being copied from another server.
	Behind bool
}

func markPrefix(parent string) string { return filepath.Base(parent) + "/" }

// StreamKey names the mark of a stream.
func StreamKey(name string) string { return markPrefix(streamsDir) + name }

// GroupKey names the mark of a Raft group.
func GroupKey(name string) string { return markPrefix(groupsDir) + name }

// PeerKey names a mark that only says that a server has this id.
func PeerKey(id string) string { return "peers/" + id }

// Marks are Roost's own file among NATS's. They only add to what can be found,
// so a slot that is damaged is empty, and a write that fails is no error.
type Marks struct {
	path string

	mu    sync.Mutex
	file  *os.File
	slots [slotCount]slot
	dirty bool
}

type slot struct {
	key  string
	mark Mark
}

// OpenMarks reads a directory's marks. It has none if an older release wrote it.
func OpenMarks(dir string) *Marks {
	m := &Marks{path: filepath.Join(dir, marksFile)}
	file, _ := os.ReadFile(m.path)
	for i := range min(len(file)/slotSize, slotCount) {
		b := file[i*slotSize:][:slotSize]
		if crc32.ChecksumIEEE(b[4:]) != le.Uint32(b) {
			continue
		}
		m.slots[i] = slot{string(bytes.TrimRight(b[slotSize-keySize:], "\x00")), Mark{
			Behind: b[4] == 1, Last: le.Uint64(b[8:]), Term: le.Uint64(b[16:]),
			Count: le.Uint64(b[24:]), CountAt: le.Uint64(b[32:]), CountIndex: le.Uint64(b[40:]),
		}}
	}
	return m
}

func (s *slot) encode() (b [slotSize]byte) {
	if s.mark.Behind {
		b[4] = 1
	}
	for i, field := range [...]uint64{s.mark.Last, s.mark.Term, s.mark.Count, s.mark.CountAt, s.mark.CountIndex} {
		le.PutUint64(b[8+8*i:], field)
	}
	copy(b[slotSize-keySize:], s.key)
	le.PutUint32(b[:], crc32.ChecksumIEEE(b[4:]))
	return b
}

func (m *Marks) find(key string) int {
	return slices.IndexFunc(m.slots[:], func(s slot) bool { return s.key == key })
}

// Has reports whether there is such a mark.
func (m *Marks) Has(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.find(key) >= 0
}

// Update changes or makes a mark. That outlasts the process at once, and the
// machine after [Marks.Sync].
func (m *Marks) Update(key string, change func(*Mark)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := m.find(key)
	if i < 0 {
		if i = m.find(""); i < 0 || len(key) > keySize {
			return
		}
	}
	s := &m.slots[i]
	was := *s
	s.key = key
	if change(&s.mark); *s != was {
		m.write(i)
	}
}

// Forget deletes a mark.
func (m *Marks) Forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := m.find(key); i >= 0 {
		m.slots[i] = slot{}
		m.write(i)
	}
}

func (m *Marks) write(i int) {
	m.dirty = true
	if m.file != nil {
		b := m.slots[i].encode()
		_, _ = m.file.WriteAt(b[:], int64(i*slotSize))
		return
	}
	file, err := os.OpenFile(m.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	var all []byte
	for i := range m.slots {
		b := m.slots[i].encode()
		all = append(all, b[:]...)
	}
	if _, err := file.Write(all); err != nil {
		_ = file.Close()
		return
	}
	m.file = file
}

// Sync makes the marks outlast a power cut.
func (m *Marks) Sync() {
	m.mu.Lock()
	file, dirty := m.file, m.dirty
	m.dirty = false
	m.mu.Unlock()
	if file != nil && dirty {
		_ = file.Sync()
	}
}

// Close syncs the marks, and lets go of their file.
func (m *Marks) Close() {
	m.Sync()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.file != nil {
		_ = m.file.Close()
		m.file = nil
	}
}

// Groups lists the Raft groups that have a mark.
func (m *Marks) Groups() (names []string) {
	for key := range m.all() {
		if name, ok := strings.CutPrefix(key, GroupKey("")); ok {
			names = append(names, name)
		}
	}
	return names
}

func (m *Marks) all() map[string]Mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string]Mark{}
	for _, s := range m.slots {
		if s.key != "" {
			all[s.key] = s.mark
		}
	}
	return all
}

// Reset forgets every mark, for a directory that has been replaced.
func (m *Marks) Reset() {
	m.Close()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slots = [slotCount]slot{}
}
