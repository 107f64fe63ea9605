package store

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyTheChunksOfSilentUploadsArePurged(t *testing.T) {
	t.Parallel()
	ctx, files := t.Context(), newServer(t).open(t).files
	content := make([]byte, 2*maxChunk)
	must(files.Put(ctx, jetstream.ObjectMeta{Name: "whole"}, bytes.NewReader(content)))(t)
	began := time.Now()
	body, sender := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		_, err := files.Put(ctx, jetstream.ObjectMeta{Name: "stalled"}, body)
		stored <- err
	}()
	// The last byte is read only once the chunks before it are stored.
	must(sender.Write(append(content, 0)))(t)
	if purged := must(files.PurgeOrphans(ctx, began))(t); purged != 0 {
		t.Errorf("%d uploads were purged while they went on", purged)
	}
	if purged := must(files.PurgeOrphans(ctx, time.Now()))(t); purged != 1 {
		t.Errorf("%d uploads were purged, want the silent one", purged)
	}
	check(t, sender.Close())
	if err := <-stored; !errors.Is(err, errPurged) {
		t.Errorf("the upload that lost its chunks ended with %v", err)
	}
	if left := must(files.chunkCounts(ctx, ">"))(t); len(left) != 1 {
		t.Errorf("chunks are left of %v", left)
	}
	if got := must(io.ReadAll(must(files.Get(ctx, "whole"))(t)))(t); !bytes.Equal(got, content) {
		t.Errorf("the whole file has %d bytes", len(got))
	}
}
