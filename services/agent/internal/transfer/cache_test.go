package transfer

import (
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestCache(t *testing.T) {
	dir := t.TempDir()
	c, err := openCache(dir, 8)
	if err != nil {
		t.Fatal(err)
	}
	var fetches atomic.Int32
	read := func(owner events.UserName, content string) {
		e := api.FileEntry{Size: int64(len(content)), Digest: events.DigestOf([]byte(content))}
		file, err := c.open(t.Context(), owner, e, func() io.ReadCloser {
			fetches.Add(1)
			return io.NopCloser(strings.NewReader(content))
		})
		if err != nil {
			t.Error(err)
			return
		}
		defer file.Close()
		if got, err := io.ReadAll(file); string(got) != content {
			t.Errorf("read %q, %v; want %q", got, err, content)
		}
	}
	expect := func(what string, want int32) {
		t.Helper()
		entries, _ := os.ReadDir(dir)
		if got := fetches.Swap(0); got != want || len(entries) > 2 {
			t.Errorf("%s: %d fetches, want %d; %d files", what, got, want, len(entries))
		}
	}
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() { read("alice", "aaaa") })
	}
	readers.Wait()
	expect("jobs that start together", 1)
	read("bob", "aaaa")
	expect("another owner", 1)
	read("alice", "aaaa")
	read("alice", "bbbb")
	read("alice", "larger than the cache")
	expect("two new files", 2)
	if c, err = openCache(dir, 8); err != nil {
		t.Fatal(err)
	}
	read("alice", "aaaa")
	read("alice", "bbbb")
	expect("the latest two, after a restart", 0)
	read("bob", "aaaa")
	expect("the one that was used longest ago", 1)
}
