package transfer

import (
	"cmp"
	"container/list"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

const partialSuffix = ".partial"

// cache keeps inputs by owner and digest, and drops those that were used longest
// ago. Jobs get copies, never links. Like the pool's store, it lets no one have
// a file for knowing its digest.
type cache struct {
	dir   string
	limit int64

	mu   sync.Mutex
	size int64
	// order has the *cached that are whole, the oldest first.
	order list.List
	files map[string]*cached
}

type cached struct {
	name string
	size int64
	// place is nil until filled is closed.
	place  *list.Element
	filled chan struct{}
}

func openCache(dir string, limit int64) (*cache, error) {
	c := &cache{dir: dir, limit: limit, files: map[string]*cached{}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	var found []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasSuffix(entry.Name(), partialSuffix) {
			found = append(found, info)
		} else {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range found {
		file := &cached{name: info.Name(), size: info.Size()}
		file.place, c.files[file.name], c.size = c.order.PushBack(file), file, c.size+file.size
	}
	c.makeRoom(0)
	return c, err
}

func cacheName(owner events.UserName, e api.FileEntry) string {
	return string(e.Digest) + "-" + string(events.DigestOf([]byte(owner)))[:32]
}

// open returns a content, which it fetches at most once for callers that come
// together. One that has no room here passes through.
func (c *cache) open(ctx context.Context, owner events.UserName, e api.FileEntry, fetch func() io.ReadCloser) (io.ReadCloser, error) {
	name := cacheName(owner, e)
	for {
		whole, filling, mine := c.find(name, e.Size)
		switch {
		case whole != nil:
			return whole, nil
		case filling == nil:
			return fetch(), nil
		case mine:
			if whole, err := c.fill(filling, e, fetch()); err == nil {
				return whole, nil
			}
			return fetch(), nil // If the fault is not the cache's own, the caller meets it too.
		}
		select {
		case <-filling.filled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// find returns the open file, or one that someone is filling, or one for the caller to fill, or nothing.
func (c *cache) find(name string, size int64) (whole *os.File, filling *cached, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if file := c.files[name]; file != nil && file.place == nil {
		return nil, file, false
	} else if file != nil {
		if whole, err := os.Open(filepath.Join(c.dir, name)); err == nil {
			c.order.MoveToBack(file.place)
			_ = os.Chtimes(whole.Name(), time.Time{}, time.Now()) // the order, for the next agent
			return whole, nil, false
		}
		c.remove(file)
	}
	if size > c.limit || !c.makeRoom(size) {
		return nil, nil, false
	}
	c.files[name], c.size = &cached{name: name, size: size, filled: make(chan struct{})}, c.size+size
	return nil, c.files[name], true
}

func (c *cache) fill(file *cached, e api.FileEntry, content io.ReadCloser) (*os.File, error) {
	defer content.Close()
	path := filepath.Join(c.dir, file.name)
	whole, err := os.OpenFile(path+partialSuffix, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		err = manifest.Copy(whole, content, e)
		_, seekErr := whole.Seek(0, io.SeekStart)
		if err = cmp.Or(err, seekErr); err == nil {
			err = os.Rename(whole.Name(), path)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(file.filled)
	if file.place = c.order.PushBack(file); err != nil {
		_, _ = whole.Close(), os.Remove(path+partialSuffix)
		c.remove(file)
	}
	return whole, err
}

// drop forgets a content that turned out damaged.
func (c *cache) drop(owner events.UserName, e api.FileEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if file := c.files[cacheName(owner, e)]; file != nil && file.place != nil {
		c.remove(file)
	}
}

func (c *cache) makeRoom(size int64) bool {
	const mostFiles = 2 * manifest.MaxEntries
	for c.size+size > c.limit || len(c.files) >= mostFiles {
		oldest := c.order.Front()
		if oldest == nil {
			return false
		}
		c.remove(oldest.Value.(*cached))
	}
	return true
}

func (c *cache) remove(file *cached) {
	_ = os.Remove(filepath.Join(c.dir, file.name)) // Whoever has it open reads on.
	c.order.Remove(file.place)
	c.size -= file.size
	delete(c.files, file.name)
}
