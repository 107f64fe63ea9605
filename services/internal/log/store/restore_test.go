package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/internal/logformat"
	"github.com/roost-sched/roost/internal/logformat/logtest"
)

func backupOf(t *testing.T, j *Store) []byte {
	t.Helper()
	var backup bytes.Buffer
	check(t, j.Backup(t.Context(), &backup))
	return backup.Bytes()
}

func TestARestoreBringsBackEventsSecretsAndFiles(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	source, w := newLog(t)
	abandon(t, source, add(t, w, logtest.Submission("hunter2"), logtest.Note(4<<20)))
	early := backupOf(t, source)
	want := add(t, must(source.NewWriter(ctx, w.end))(t), logtest.Note(1))
	content, meta := make([]byte, 3*maxChunk), jetstream.ObjectMeta{Name: "../a b", Metadata: map[string]string{"owner": "alice"}}
	must(rand.NewChaCha8([32]byte{}).Read(content))(t)
	must(source.Files().Put(ctx, meta, bytes.NewReader(content)))(t)
	late := backupOf(t, source)

	// The early backup leaves the log as a restore that was stopped would.
	target, _ := newLog(t)
	must(target.Restore(ctx, bytes.NewReader(early)))(t)
	if got := must(target.Restore(ctx, bytes.NewReader(late)))(t); got.Seq != want.Seq || got.Hash != want.Hash {
		t.Errorf("the log ends at %+v, want %+v", got, want)
	}
	if !cmp.Equal(must(readAll(ctx, source, logformat.Position{}))(t), must(readAll(ctx, target, logformat.Position{}))(t)) {
		t.Error("the events changed")
	}
	file := must(target.Files().Get(ctx, meta.Name))(t)
	if !bytes.Equal(must(io.ReadAll(file))(t), content) || must(file.Info())(t).Metadata["owner"] != "alice" {
		t.Error("the file changed")
	}
	if got := must(target.SeqAt(ctx, logtest.TimeOf(2)))(t); got != 2 {
		t.Errorf("event %d is at the time of event 2", got)
	}

	other, w := newLog(t)
	add(t, w, logtest.Note(1))
	for j, backup := range map[*Store][]byte{other: late, target: early} {
		if _, err := j.Restore(ctx, bytes.NewReader(backup)); !errors.Is(err, ErrNotEmpty) {
			t.Errorf("a restore over another log got %v", err)
		}
	}
	if files := must(other.files.list(ctx))(t); len(files) > 0 {
		t.Errorf("a refused restore left the file %s", files[0].Name)
	}
}

func TestABackupThatIsCutOrChangedIsRefused(t *testing.T) {
	t.Parallel()
	j, w := newLog(t)
	add(t, w, logtest.Submission("hunter2"))
	must(j.Files().PutString(t.Context(), "file", "content"))(t)
	backup := backupOf(t, j)
	read := func(backup []byte) error {
		return logformat.ReadBackup(bytes.NewReader(backup), func(*logformat.Commit) error { return nil }, logformat.CheckFile)
	}
	check(t, read(backup))
	for size := range backup {
		if read(backup[:size]) == nil {
			t.Errorf("%d of %d bytes pass", size, len(backup))
		}
	}
	if backup[len(backup)/2] ^= 0x55; read(backup) == nil {
		t.Error("a changed byte passes")
	}
}
