package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/nats-io/nats.go/jetstream"
)

func TestFilesAreThoseOfANATSObjectStore(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newServer(t)
	j := s.open(t)
	files, plain := j.Files(), must(j.js.ObjectStore(ctx, fileBucket))(t)
	stored := func() uint64 { return must(plain.Status(ctx))(t).Size() }
	content, meta := make([]byte, fetchBytes+maxChunk+1), jetstream.ObjectMeta{Name: "a/b c"}
	must(rand.NewChaCha8([32]byte{}).Read(content))(t)
	for _, size := range []int{len(content), maxChunk, 0, 1} {
		must(files.Put(ctx, meta, bytes.NewReader(content[:size])))(t)
		for _, store := range []jetstream.ObjectStore{files, plain} {
			if got := must(io.ReadAll(must(store.Get(ctx, meta.Name))(t)))(t); !bytes.Equal(got, content[:size]) {
				t.Errorf("%T read %d bytes for %d", store, len(got), size)
			}
		}
	}
	must(plain.PutBytes(ctx, "plain", content))(t)
	if got := must(io.ReadAll(must(files.Get(ctx, "plain"))(t)))(t); !bytes.Equal(got, content) {
		t.Errorf("read %d bytes of the client's %d", len(got), len(content))
	}
	check(t, files.Delete(ctx, "plain"))
	listed, want := must(j.files.list(ctx))(t), must(plain.List(ctx))(t)
	if len(listed) != 1 || listed[0].NUID != want[0].NUID || !listed[0].ModTime.Equal(want[0].ModTime) {
		t.Errorf("listed %+v, want %+v", listed, want[0])
	}
	broken := errors.New("broken")
	if _, err := files.Put(ctx, meta, io.MultiReader(bytes.NewReader(content), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	if stored() > 1000 {
		t.Errorf("replaced and failed files leave %d bytes", stored())
	}

	must(files.Put(ctx, meta, bytes.NewReader(content)))(t)
	patient, late := must(files.Get(ctx, meta.Name))(t), must(files.Get(ctx, meta.Name))(t)
	must(patient.Read(make([]byte, 1)))(t)
	s.stop()
	s.start(t)
	if got := must(io.ReadAll(patient))(t); !bytes.Equal(got, content[1:]) {
		t.Error("a read across a restart changed the file")
	}
	check(t, files.Delete(ctx, meta.Name))
	if _, err := io.ReadAll(late); err == nil {
		t.Error("a deleted file reads as whole")
	}
	for _, name := range []string{meta.Name, "never"} {
		if _, err := files.Get(ctx, name); !errors.Is(err, jetstream.ErrObjectNotFound) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
