package images

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// Runtime returns the path of Podman, or of the program that ROOST_TEST_RUNTIME names. Its jobs need an agent that is root.
func Runtime(tb testing.TB) string {
	tb.Helper()
	need.Root(tb)
	return need.Program(tb, cmp.Or(os.Getenv("ROOST_TEST_RUNTIME"), "podman"))
}

func run(tb testing.TB, input []byte, program string, args ...string) {
	tb.Helper()
	cmd := exec.Command(need.Program(tb, program), args...)
	cmd.Stdin = bytes.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// Directory returns one with a [Busybox] in it.
func Directory(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir := filepath.Join(pool.Dir(tb), "system")
	pool.Must(0, os.Mkdir(dir, 0o755)).Or(tb)
	run(tb, Busybox(tb, files), "tar", "-xC", dir)
	return dir
}

// SIF returns a .sif file with a directory as its only partition.
func SIF(tb testing.TB, dir string) string {
	tb.Helper()
	const (
		descriptorAt, descriptorSize, dataAt = 4096, 585, 8192
		partition, group, squashFS, primary  = 0x4004, 0xf0000001, 1, 2
	)
	path := filepath.Join(pool.Dir(tb), "system.sif")
	run(tb, nil, "mksquashfs", dir, path, "-all-root", "-processors", "1")
	data := pool.Must(os.ReadFile(path)).Or(tb)
	file, size, arch := make([]byte, dataAt), int64(len(data)), map[string]string{"amd64": "02", "arm64": "04"}[runtime.GOARCH]
	put := func(at int, values ...any) {
		for _, value := range values {
			at += pool.Must(binary.Encode(file[at:], binary.LittleEndian, value)).Or(tb)
		}
	}
	put(32, []byte("SIF_MAGIC\x0001\x00"+arch+"\x00"), [16 + 3*8]byte{}, []int64{1, descriptorAt, descriptorSize, dataAt, size})
	put(descriptorAt, int32(partition), true, []uint32{1, group, 0}, []int64{dataAt, size, size}, [4*8 + 128]byte{}, []int32{squashFS, primary}, []byte(arch))
	return pool.WriteFile(tb, filepath.Dir(path), filepath.Base(path), string(append(file, data...)))
}
