package manifest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// readerThatForks copies the descriptor of the file that is being written in dir, as a fork does.
type readerThatForks struct {
	dir    string
	copies chan int
}

func (r readerThatForks) Read([]byte) (int, error) {
	open, err := filepath.Glob("/proc/self/fd/*")
	for _, link := range open {
		if target, _ := os.Readlink(link); filepath.Dir(target) == r.dir {
			fd, _ := strconv.Atoi(filepath.Base(link))
			fd, err = syscall.Dup(fd)
			r.copies <- fd
			break
		}
	}
	if err != nil {
		return 0, err
	}
	return 0, io.EOF
}

func TestAProgramIsNotReadyWhileAChildHoldsItOpen(t *testing.T) {
	const script = "#!/bin/sh\n"
	dir, unresolved := filepath.EvalSymlinks(t.TempDir())
	root, err := os.OpenRoot(dir)
	if err = errors.Join(unresolved, err); err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	child, written := readerThatForks{dir, make(chan int, 1)}, make(chan error, 1)
	go func() {
		entry := api.FileEntry{Path: "run", Mode: 0o700, Size: int64(len(script)), Digest: events.DigestOf([]byte(script))}
		written <- Own().WriteIn(root, entry, io.MultiReader(child, strings.NewReader(script)))
	}()
	waiting := regexp.MustCompile(`-> FLOCK +ADVISORY +READ +` + strconv.Itoa(os.Getpid()) + " ")
	for locks := []byte(nil); !waiting.Match(locks); runtime.Gosched() {
		if len(written) > 0 {
			t.Fatalf("the write ended (%v) while the file was open elsewhere", <-written)
		}
		if locks, err = os.ReadFile("/proc/locks"); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(syscall.Close(<-child.copies), <-written); err != nil {
		t.Fatal(err)
	}
	if err := exec.CommandContext(t.Context(), filepath.Join(dir, "run")).Run(); err != nil {
		t.Error(err)
	}
}
