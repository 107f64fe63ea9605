package filestore

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
)

func TestStore(t *testing.T) {
	log, _ := brokertest.Journal(t)
	store, ctx := New(log.Files(), func() Retention { return RetentionOf(&events.PoolConfig{}, 1<<30) }, nil), t.Context()
	content := make([]byte, 1<<20+3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	key := Key{"alice", events.DigestOf(content)}

	if err := store.Put(ctx, key, Uploaded, bytes.NewReader(content[1:]), -1); !errors.Is(err, ErrMismatch) {
		t.Errorf("other bytes: %v", err)
	}
	if _, err := store.Size(ctx, key); !errors.Is(err, ErrNotFound) {
		t.Errorf("after other bytes: %v", err)
	}
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			if err := store.Put(ctx, key, Uploaded, bytes.NewReader(content), -1); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if err := store.Put(ctx, key, Uploaded, strings.NewReader("other"), 5); !errors.Is(err, ErrMismatch) {
		t.Errorf("other bytes for a file that is there: %v", err)
	}
	for _, offset := range []int{0, 200_000, len(content), len(content) + 1} {
		file, length, err := store.Open(ctx, key, int64(offset))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(file)
		if want := content[min(offset, len(content)):]; err != nil || !bytes.Equal(got, want) || length != int64(len(want)) {
			t.Errorf("from %d: %d bytes, length %d, %v", offset, len(got), length, err)
		}
		_ = file.Close()
	}
	if _, _, err := store.Open(ctx, Key{"bob", key.Digest}, 0); !errors.Is(err, ErrNotFound) {
		t.Errorf("another owner: %v", err)
	}
}
