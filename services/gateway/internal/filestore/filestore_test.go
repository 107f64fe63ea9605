package filestore

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
)

func TestASurveyEndsThoughFilesChangeMeanwhile(t *testing.T) {
	log, _ := brokertest.Journal(t)
	store, ctx := New(log.Files(), func() Retention { return RetentionOf(&events.PoolConfig{}, 1<<30) }, nil), t.Context()
	var keys []Key
	for _, text := range strings.Fields("a b c d e f g h") {
		keys = append(keys, Key{"alice", events.DigestOf([]byte(text))})
		if err := store.Put(ctx, keys[len(keys)-1], Uploaded, strings.NewReader(text), 1); err != nil {
			t.Fatal(err)
		}
	}
	for range 30 {
		var changes sync.WaitGroup
		for _, key := range keys {
			changes.Go(func() {
				if err := store.objects.UpdateMeta(ctx, key.name(), metaOf(key, Uploaded)); err != nil {
					t.Error(err)
				}
			})
		}
		seen := map[Key]bool{}
		err := store.survey(ctx, func(key Key, _ *jetstream.ObjectInfo) { seen[key] = true })
		if changes.Wait(); err != nil || len(seen) != len(keys) {
			t.Fatalf("it saw %d of %d files: %v", len(seen), len(keys), err)
		}
	}
}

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
