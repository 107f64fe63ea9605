package manifest

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestWriteRemovesWhatItsAgentsCrashLeftButNotALiveWrite(t *testing.T) {
	for _, crashed := range []bool{true, false} {
		file := api.OutputFile{Dir: t.TempDir(), FileEntry: api.FileEntry{Path: "out", Mode: 0o600, Size: 2, Digest: events.DigestOf([]byte("ab"))}}
		disk := Own()
		disk.Partials = &Partials{Agent: "a"}
		content, feed := io.Pipe()
		first := make(chan error)
		go func(disk Disk) { first <- disk.Write(t.Context(), file, content) }(disk)
		_, _ = io.WriteString(feed, "a")
		want := 2
		if crashed {
			disk.Partials, want = &Partials{Agent: "a"}, 1
		}
		if err := disk.Write(t.Context(), file, strings.NewReader("ab")); err != nil {
			t.Fatal(err)
		}
		if names, _ := filepath.Glob(file.Dir + "/*"); len(names) != want {
			t.Errorf("crashed %t: the directory has %q", crashed, names)
		}
		_, _ = io.WriteString(feed, "b")
		_ = feed.Close()
		if err := <-first; !crashed && err != nil {
			t.Error(err)
		}
		if text, err := os.ReadFile(file.Dir + "/out"); string(text) != "ab" {
			t.Errorf("it has %q: %v", text, err)
		}
	}
}
