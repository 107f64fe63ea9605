package execute

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
)

const (
	// pinSuffix ends the symlink beside a job's scratch directory that keeps its image in the cache. It outlasts an agent.
	pinSuffix = ".image"
	// sizeFile has the digest too. It is written last, so an image without one was never whole.
	sizeFile = "size"
	// imageData is the account's own directory, within that of an image.
	imageData = "data"
	// spareDisk is the room, in bytes, for which the cache gives up images before it is full.
	spareDisk = 2 << 30
)

// imageCache keeps unpacked images, and drops those that were used longest ago. Each is one
// account's, since that one's login may have fetched it, and that one could change it.
type imageCache struct {
	dir, scratchRoot string

	mu sync.Mutex
	// images is nil until the directory has been read. It has the oldest first.
	images []*cachedImage
	// turns has a channel for each key that someone works on, which is closed after that.
	turns map[string]chan struct{}
}

type cachedImage struct {
	// key is empty once a later fetch has taken its place.
	key, dir string
	size     events.Kilobytes
	used     time.Time
	// digest is what its registry said of it, if anything.
	digest string
	// checked is the latest cluster for which it is known to be current.
	checked events.ClusterID
}

func (i *cachedImage) data() string { return filepath.Join(i.dir, imageData) }

// load makes the directory, or takes in what an earlier agent left there. The lock is held.
func (c *imageCache) load() error {
	if err := os.Mkdir(c.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	var stat syscall.Stat_t
	if syscall.Lstat(c.dir, &stat) != nil || int(stat.Uid) != os.Geteuid() || stat.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		return fmt.Errorf("%s belongs to another account", c.dir)
	}
	entries, err := os.ReadDir(c.dir)
	if err = errors.Join(err, os.Chmod(c.dir, 0o711)); err != nil || c.images != nil {
		return err
	}
	c.images, c.turns = []*cachedImage{}, map[string]chan struct{}{}
	for _, entry := range entries {
		image := &cachedImage{dir: filepath.Join(c.dir, entry.Name())}
		text, _ := os.ReadFile(filepath.Join(image.dir, sizeFile))
		number, digest, _ := strings.Cut(string(text), " ")
		size, unfinished := strconv.ParseInt(number, 10, 64)
		if info, err := entry.Info(); err == nil && unfinished == nil {
			image.key, _, _ = strings.Cut(entry.Name(), "-")
			image.size, image.used, image.digest = events.Kilobytes(size), info.ModTime(), digest
		}
		c.images = append(c.images, image)
	}
	slices.SortFunc(c.images, func(a, b *cachedImage) int { return a.used.Compare(b.used) })
	return nil
}

// take waits for the turn to work on a key, and returns the image that has it, if any. That is not dropped until done is called.
func (c *imageCache) take(ctx context.Context, key string) (image *cachedImage, done func(), _ error) {
	for {
		c.mu.Lock()
		if err := c.load(); err != nil {
			c.mu.Unlock()
			return nil, nil, err
		}
		turn, busy := c.turns[key]
		if !busy {
			break
		}
		c.mu.Unlock()
		select {
		case <-turn:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	defer c.mu.Unlock()
	c.turns[key] = make(chan struct{})
	for _, found := range c.images {
		// A cleaner of old temporary files may have been at it.
		if _, err := os.Stat(filepath.Join(found.dir, sizeFile)); found.key == key && err == nil {
			image = found
		}
	}
	return image, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.turns[key])
		delete(c.turns, key)
	}, nil
}

// begin returns an image that is yet to be fetched, and is not in the cache.
func (c *imageCache) begin(key string) (*cachedImage, error) {
	image := &cachedImage{key: key, dir: filepath.Join(c.dir, key+"-"+rand.Text()[:8])}
	return image, errors.Join(os.Mkdir(image.dir, 0o700), os.Chmod(image.dir, 0o711))
}

// use makes an image the latest, in place of any other with its key, and pins it for a job.
func (c *imageCache) use(image *cachedImage, scratch string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.images, image) {
		if err := os.WriteFile(filepath.Join(image.dir, sizeFile), fmt.Appendf(nil, "%d %s", image.size, image.digest), 0o600); err != nil {
			return err
		}
	}
	c.images = slices.DeleteFunc(c.images, func(other *cachedImage) bool { return other == image })
	for _, other := range c.images {
		if other.key == image.key {
			other.key = ""
			_ = os.Remove(filepath.Join(other.dir, sizeFile)) // for the next agent
		}
	}
	c.images, image.used = append(c.images, image), time.Now()
	_ = os.Chtimes(image.dir, time.Time{}, image.used) // the order, for the next agent
	return os.Symlink(image.dir, scratch+pinSuffix)
}

// trim drops the images that no job has, as far as they are outdated or past the limit.
func (c *imageCache) trim(limit events.Megabytes) {
	for image := c.surplus(limit); image != nil; image = c.surplus(limit) {
		_ = os.Remove(filepath.Join(image.dir, sizeFile))
		_ = removeTree(image.dir) // or else the next agent does
	}
}

// surplus takes the next image to drop out of the cache, or returns nil.
func (c *imageCache) surplus(limit events.Megabytes) *cachedImage {
	c.mu.Lock()
	defer c.mu.Unlock()
	var size events.Kilobytes
	for _, image := range c.images {
		size += image.size
	}
	free, _ := room(c.dir)
	outdated := slices.ContainsFunc(c.images, func(image *cachedImage) bool { return image.key == "" })
	if !outdated && size <= events.Kilobytes(limit)<<10 && free >= spareDisk {
		return nil
	}
	pinned := c.pinned()
	unused := func(image *cachedImage) bool { return !pinned[image.dir] && c.turns[image.key] == nil }
	i := slices.IndexFunc(c.images, func(image *cachedImage) bool { return image.key == "" && unused(image) })
	if i < 0 && size > events.Kilobytes(limit)<<10 {
		i = slices.IndexFunc(c.images, unused)
	} else if i < 0 && free < spareDisk {
		// The latest stays, or each job would fetch it again.
		i = slices.IndexFunc(c.images[:max(len(c.images)-1, 0)], unused)
	}
	if i < 0 {
		return nil
	}
	image := c.images[i]
	c.images = slices.Delete(c.images, i, i+1)
	return image
}

func (c *imageCache) pinned() map[string]bool {
	dirs := map[string]bool{}
	entries, _ := os.ReadDir(c.scratchRoot)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), pinSuffix) {
			dir, _ := os.Readlink(filepath.Join(c.scratchRoot, entry.Name()))
			dirs[dir] = true
		}
	}
	return dirs
}
