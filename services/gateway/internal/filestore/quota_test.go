package filestore

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
)

func TestQuotaHoldsAcrossGatewaysAndWithoutALength(t *testing.T) {
	log, _ := brokertest.Journal(t)
	ctx := t.Context()
	gateway := func() *Store {
		return New(log.Files(), func() Retention { return RetentionOf(&events.PoolConfig{FileQuota: 1}, 0) },
			func(context.Context) (Roots, error) { return Roots{}, nil })
	}
	one, other := gateway(), gateway()
	put := func(to *Store, owner events.UserName, fill byte, size int64) (refused bool) {
		t.Helper()
		content := bytes.Repeat([]byte{fill}, 600<<10)
		err := to.Put(ctx, Key{owner, events.DigestOf(content)}, Printed, bytes.NewReader(content), size)
		if refused = errors.As(err, new(*QuotaError)); err != nil && !refused {
			t.Fatal(err)
		}
		return refused
	}
	if put(other, "bob", 1, 600<<10) || put(one, "alice", 1, 600<<10) || put(other, "alice", 1, 600<<10) {
		t.Error("a file that fits, or that is there, was refused")
	}
	if !put(other, "alice", 2, 600<<10) || !put(one, "alice", 2, -1) || !put(one, "alice", 2, 1) {
		t.Error("a file past the quota was stored")
	}
	var deleted api.DeletedFiles
	if err := one.Delete(ctx, "alice", func(events.Digest) bool { return true }, &deleted); err != nil || deleted != (api.DeletedFiles{Files: 1, Bytes: 600 << 10}) {
		t.Errorf("deleted %+v: %v", deleted, err)
	}
	if put(other, "alice", 2, -1) || !put(one, "bob", 2, -1) {
		t.Error("the deletion did not free the room of alice alone")
	}
}
