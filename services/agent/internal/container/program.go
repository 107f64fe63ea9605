package container

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

const plainPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// openIn opens a path as a process would that had another root.
func openIn(root, path string, flags uint64) (*os.File, error) {
	top, err := unix.Open(root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(top)
	for {
		// The kernel asks for another try if anything on the host was renamed or mounted meanwhile.
		fd, err := unix.Openat2(top, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if !errors.Is(err, unix.EAGAIN) {
			return nil, err
		}
	}
}

func readIn(root, path string, most int64) ([]byte, error) {
	file, err := openIn(root, path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, most))
}

// runnable says why there is no file at a path that could be run.
func runnable(root, path string) error {
	file, err := openIn(root, path, unix.O_PATH)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || info.Mode()&0o111 == 0) {
		return unix.EACCES
	}
	return err
}

// findProgram returns the path of a command in a container. Like the agent for any job, it looks for a bare
// name in PATH and then in the directory. What would make the exec fail is found here, since it could not be told from an exit.
func findProgram(root, name, dir, searchPath string) (string, error) {
	within := func(dir, path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./")
	}
	path, bare := within(dir, name), !strings.Contains(name, "/")
	for _, entry := range filepath.SplitList(searchPath) {
		if found := within(within(dir, entry), name); bare && runnable(root, found) == nil {
			path = found
			break
		}
	}
	err := runnable(root, path)
	if err != nil && bare {
		return "", &Fault{events.HoldCannotStart, fmt.Sprintf("cannot find %s in PATH (%s)", name, searchPath)}
	} else if err == nil {
		err = checkInterpreter(root, path, dir)
	}
	if err != nil {
		return "", &Fault{events.HoldCannotStart, fmt.Sprintf("cannot run %s: %v", path, err)}
	}
	return path, nil
}

func checkInterpreter(root, path, dir string) error {
	file, err := openIn(root, path, unix.O_RDONLY)
	if err != nil {
		return nil // A program need not be readable.
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := file.ReadAt(head, 0)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	interpreter, isScript := bytes.CutPrefix(line, []byte("#!"))
	interpreter, _, _ = bytes.Cut(bytes.TrimLeft(bytes.ReplaceAll(interpreter, []byte("\t"), []byte(" ")), " "), []byte(" "))
	switch {
	case isScript && bytes.HasSuffix(line, []byte("\r")):
		return errors.New("the script has Windows line endings (CRLF), so convert it with dos2unix")
	case bytes.HasPrefix(line, []byte("\ufeff#!")):
		return errors.New("the script begins with a byte order mark, so save it without one")
	case !isScript:
		interpreter = loaderOf(file)
	}
	name := string(interpreter)
	if name != "" && !filepath.IsAbs(name) {
		name = dir + "/" + name
	}
	if name != "" && runnable(root, name) != nil {
		return fmt.Errorf("its interpreter %q is missing", interpreter)
	}
	return nil
}

// loaderOf returns the dynamic loader that a binary names, if any.
func loaderOf(file *os.File) []byte {
	binary, err := elf.NewFile(file)
	if err != nil {
		return nil
	}
	for _, part := range binary.Progs {
		if part.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(part.Open(), unix.PathMax))
			return bytes.TrimRight(name, "\x00")
		}
	}
	return nil
}
