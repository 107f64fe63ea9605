package manifest

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestScanEndsAtLoopsAndFIFOs(t *testing.T) {
	loop, fifo := t.TempDir(), t.TempDir()
	if err := errors.Join(os.Symlink(".", loop+"/a"), os.Symlink(".", loop+"/b"), syscall.Mkfifo(fifo+"/pipe", 0o600)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{loop: syscall.ELOOP, fifo: errIrregular, fifo + "/pipe": errIrregular} {
		if _, err := Own().Scan(t.Context(), Source{Path: name}); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", name, err, want)
		}
	}
}

func TestWriteKeepsTheOldFileIfTheContentIsWrong(t *testing.T) {
	file := api.OutputFile{Dir: t.TempDir(), FileEntry: api.FileEntry{Path: "x", Mode: 0o600, Size: 3, Digest: events.DigestOf([]byte("old"))}}
	for i, content := range []string{"old", "new", "ol"} {
		if err := Own().Write(t.Context(), file, strings.NewReader(content)); errors.Is(err, ErrChanged) != (i > 0) {
			t.Errorf("%s: %v", content, err)
		}
		entries, _ := os.ReadDir(file.Dir)
		if got, _ := os.ReadFile(file.Dir + "/x"); string(got) != "old" || len(entries) != 1 {
			t.Errorf("after %s: %q, in %v", content, got, entries)
		}
	}
}
