package filestore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/store"
)

func gatewayOn(log *store.Store) *Store {
	return New(log.Files(), func() Retention { return RetentionOf(&events.PoolConfig{FileQuota: 1}, 0) },
		func(context.Context) (Roots, error) { return Roots{}, nil })
}

func mustHave(t *testing.T, s *Store, content []byte) {
	t.Helper()
	file, _, err := s.Open(t.Context(), Key{"alice", events.DigestOf(content)}, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if got, err := io.ReadAll(file); err != nil || !bytes.Equal(got, content[1:]) {
		t.Errorf("read %d of %d bytes: %v", len(got), len(content)-1, err)
	}
}

func TestSmallFilesAreKeptLikeAnyOther(t *testing.T) {
	log, _ := brokertest.Journal(t)
	ctx, one, other := t.Context(), gatewayOn(log), gatewayOn(log)
	contents := [][]byte{[]byte("first"), []byte("second"), bytes.Repeat([]byte{0xff}, store.MaxSmall), make([]byte, store.MaxSmall+1)}
	putAll := func(use Use) {
		t.Helper()
		for _, content := range contents {
			var racing sync.WaitGroup
			for _, gateway := range []*Store{one, one, other} {
				racing.Go(func() {
					if err := gateway.PutSmall(ctx, "alice", use, content); err != nil {
						t.Error(err)
					}
				})
			}
			racing.Wait()
			mustHave(t, gatewayOn(log), content)
			if printed := one.IsPrinted(ctx, Key{"alice", events.DigestOf(content)}); printed != (use == Printed) {
				t.Errorf("%d bytes for the use %q count as printed: %v", len(content), use, printed)
			}
		}
	}
	putAll(Uploaded)
	putAll(Printed)

	backup, err := os.Create(filepath.Join(t.TempDir(), "backup"))
	if err != nil {
		t.Fatal(err)
	}
	defer backup.Close()
	restored, _ := brokertest.Journal(t)
	if err := log.Backup(ctx, backup); err != nil {
		t.Fatal(err)
	}
	if _, err := restored.Restore(ctx, backup); err != nil {
		t.Fatal(err)
	}
	for _, content := range contents {
		mustHave(t, gatewayOn(restored), content)
	}

	// The other gateway still remembers them, and must store them again.
	var deleted api.DeletedFiles
	if err := one.Delete(ctx, "alice", func(events.Digest) bool { return true }, &deleted); err != nil || deleted.Files != len(contents) {
		t.Fatalf("deleted %+v: %v", deleted, err)
	}
	for _, content := range contents {
		if _, _, err := one.Recall(ctx, Key{"alice", events.DigestOf(content)}); !errors.Is(err, ErrNotFound) {
			t.Errorf("a deleted file: %v", err)
		}
		if err := other.PutSmall(ctx, "alice", Uploaded, content); err != nil {
			t.Fatal(err)
		}
		mustHave(t, one, content)
	}
}

func TestSmallFilesCountTowardTheQuota(t *testing.T) {
	log, _ := brokertest.Journal(t)
	s := gatewayOn(log)
	const fit = 1 << 20 / store.MaxSmall
	for i := range fit + 1 {
		err := s.PutSmall(t.Context(), "alice", Printed, bytes.Repeat([]byte{byte(i)}, store.MaxSmall))
		if refused := errors.As(err, new(*QuotaError)); refused != (i == fit) || !refused && err != nil {
			t.Fatalf("file %d: %v", i, err)
		}
	}
	if err := s.PutSmall(t.Context(), "alice", Printed, make([]byte, store.MaxSmall)); err != nil {
		t.Errorf("a file that is there: %v", err)
	}
}

func TestASlowSmallUploadKeepsNoOtherWaiting(t *testing.T) {
	log, _ := brokertest.Journal(t)
	gateway, content := gatewayOn(log), []byte("the same bytes")
	key := Key{"alice", events.DigestOf(content)}
	slow, feed := io.Pipe()
	stored := make(chan error)
	go func() { stored <- gateway.Put(t.Context(), key, Printed, slow, -1) }()
	_, _ = feed.Write(content[:1])
	if err := gateway.Put(t.Context(), key, Uploaded, bytes.NewReader(content), -1); err != nil {
		t.Error(err)
	}
	mustHave(t, gateway, content)
	_, _ = feed.Write(content[1:])
	if err := errors.Join(feed.Close(), <-stored); err != nil || !gateway.IsPrinted(t.Context(), key) {
		t.Errorf("the slow upload did not raise the file's use: %v", err)
	}
}

func TestSmallFilesAreOrdinaryObjectsUntilEveryServerCanReadOthers(t *testing.T) {
	_, conn := brokertest.Journal(t)
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	plain, err := js.ObjectStore(t.Context(), "roost-files")
	if err != nil {
		t.Fatal(err)
	}
	for content, upgraded := range map[string]bool{"before": false, "after": true} {
		log, err := store.Open(t.Context(), conn, store.Options{MayPack: func() bool { return upgraded }})
		if err != nil {
			t.Fatal(err)
		}
		gateway := gatewayOn(log)
		// The first is stored the long way, since the quota has yet to be counted.
		if err := errors.Join(gateway.PutSmall(t.Context(), "alice", Uploaded, []byte("first "+content)), gateway.PutSmall(t.Context(), "alice", Uploaded, []byte(content))); err != nil {
			t.Fatal(err)
		}
		mustHave(t, gatewayOn(log), []byte(content))
		if info, err := plain.GetInfo(t.Context(), Key{"alice", events.DigestOf([]byte(content))}.name()); err != nil || (info.Chunks == 0) != upgraded {
			t.Errorf("%s the upgrade, NATS's own client finds %+v, %v", content, info, err)
		}
	}
}
