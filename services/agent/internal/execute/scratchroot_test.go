package execute

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

func TestScratchRootIsEmptiedOnlyAtFirst(t *testing.T) {
	need.Root(t)
	root := filepath.Join(t.TempDir(), "scratch")
	left, live := filepath.Join(root, "left"), filepath.Join(root, "live")
	var keeper rootKeeper
	if err := errors.Join(os.MkdirAll(left, 0o700), keeper.mend(root), os.Mkdir(live, 0o700), keeper.mend(root), os.Chown(root, 1234, 1234)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(left); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("what an earlier agent left: %v", err)
	}
	if keeper.mend(root) == nil {
		t.Error("the root passed for the agent's under another owner")
	}
	if err := new(Runner).inherit(&supervisor.Legacy{Scratch: root}); !errors.Is(err, errTakenOver) {
		t.Errorf("the next agent takes it with %v", err)
	}
	if _, err := os.Stat(live); err != nil {
		t.Error(err)
	}
}

func TestNextJobsOutputsRemoveNoOthersWhateverTheOutboxsMode(t *testing.T) {
	b, err := openOutbox(t.TempDir(), filepath.Join(t.TempDir(), "scratch"))
	if err != nil {
		t.Fatal(err)
	}
	first := b.takeScratch(1, t.TempDir())
	if err := os.Chmod(b.scratch, 0o777); err != nil {
		t.Fatal(err)
	}
	for _, kept := range []string{b.takeScratch(2, t.TempDir()), first} {
		if _, err := os.Stat(kept); err != nil {
			t.Error(err)
		}
	}
}
