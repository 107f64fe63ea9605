package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// ReadFlags open a file without waiting for the other end of a FIFO.
const ReadFlags = os.O_RDONLY | syscall.O_NONBLOCK

var errIrregular = errors.New("it is neither a regular file nor a directory")

// Disk is a machine's files as one user sees them.
type Disk struct {
	// As does work with the user's rights. The other functions are called within it.
	As       func(work func() error) error
	OpenFile func(name string) (*os.File, error)
	OpenRoot func(name string) (*os.Root, error)
	// Remember, if set, may answer for a file that it has seen, in place of calling sum.
	Remember func(info fs.FileInfo, sum func() (events.Digest, error)) (events.Digest, error)
	// Partials may be nil.
	Partials *Partials
}

// Own returns the disk of this process's user.
func Own() Disk {
	return Disk{
		As:       func(work func() error) error { return work() },
		OpenFile: func(name string) (*os.File, error) { return os.OpenFile(name, ReadFlags, 0) },
		OpenRoot: os.OpenRoot,
	}
}

// Scan lists an input. The user wrote its path, so that may be a symlink to anywhere.
func (d Disk) Scan(ctx context.Context, source Source) (Tree, error) {
	s := &scan{Disk: d}
	err := d.As(func() error {
		file, err := d.OpenFile(source.Path)
		if err != nil {
			return failure("read", source.Path, err)
		}
		defer file.Close()
		if info, err := file.Stat(); err != nil || !info.IsDir() {
			return failure("read", source.Path, s.add(ctx, file, "."))
		}
		if source.Optional {
			return nil
		}
		if s.root, err = d.OpenRoot(source.Path); err != nil {
			return failure("read", source.Path, err)
		}
		defer s.root.Close()
		if s.top, s.shown = ".", source.Path; source.Image {
			return s.walkImage(ctx)
		}
		return s.walk(ctx, ".")
	})
	if source.Optional && errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return Tree{api.FileName(source.Path), s.entries}, err
}

// ScanIn lists an output. After an error, the tree has all that could be read.
func (d Disk) ScanIn(ctx context.Context, root *os.Root, name string) (Tree, error) {
	s := &scan{Disk: d, root: root, top: name, shown: name}
	err := d.As(func() error { return s.walk(ctx, ".") })
	return Tree{api.FileName(name), s.entries}, err
}

// scan gathers the tree at top within root.
type scan struct {
	Disk
	root       *os.Root
	top, shown string
	entries    []api.FileEntry
}

// walk follows symlinks that stay in the root. That refuses a long chain, and so a loop.
func (s *scan) walk(ctx context.Context, name string) error {
	if len(s.entries) >= MaxEntries {
		return failure("read", s.shown, ErrTooMany)
	}
	var children []string
	file, err := s.root.OpenFile(path.Join(s.top, name), ReadFlags, 0)
	if err == nil {
		if err = s.add(ctx, file, name); err == nil && s.entries[len(s.entries)-1].Directory {
			children, err = file.Readdirnames(-1)
		}
		_ = file.Close()
	}
	err = failure("read", path.Join(s.shown, name), err)
	slices.Sort(children)
	for _, child := range children {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err = cmp.Or(err, s.walk(ctx, path.Join(name, child)))
	}
	return err
}

func (s *scan) add(ctx context.Context, file *os.File, name string) error {
	e, err := s.Describe(ctx, file, name)
	if err == nil {
		s.entries = append(s.entries, e)
	}
	return err
}

// Describe returns the entry of a file that was just opened. It closes the file if ctx ends meanwhile.
func (d Disk) Describe(ctx context.Context, file *os.File, name string) (api.FileEntry, error) {
	info, err := file.Stat()
	if err != nil {
		return api.FileEntry{}, err
	}
	e := api.FileEntry{Path: api.FileName(name), Directory: info.IsDir(), Mode: info.Mode().Perm()}
	sum := func() (events.Digest, error) {
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		digest, size, err := Sum(io.LimitReader(file, e.Size))
		if err == nil && size != e.Size {
			err = ErrChanged
		}
		return digest, cmp.Or(ctx.Err(), err)
	}
	switch {
	case e.Directory:
	case !info.Mode().IsRegular():
		err = errIrregular
	case info.Size() == 0:
	case d.Remember != nil:
		e.Size = info.Size()
		e.Digest, err = d.Remember(info, sum)
	default:
		e.Size = info.Size()
		e.Digest, err = sum()
	}
	return e, err
}

// Open opens an entry of the input at a path.
func (d Disk) Open(input string, entry api.FileName) (file *os.File, err error) {
	err = d.As(func() error {
		if entry == "." {
			file, err = d.OpenFile(input)
			return err
		}
		root, err := d.OpenRoot(input)
		if err != nil {
			return err
		}
		defer root.Close()
		file, err = root.OpenFile(string(entry), ReadFlags, 0)
		return err
	})
	return file, failure("read", path.Join(input, string(entry)), err)
}

// failure names the path once, and keeps the errno.
func failure(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	for {
		switch cause := err.(type) { //nolint:errorlint // Only the outermost errors repeat the path.
		case *fs.PathError:
			err = cause.Err
		case *os.LinkError:
			err = cause.Err
		default:
			// Package os does not export this one.
			if err.Error() == "path escapes from parent" {
				err = errors.New("it leads outside its directory")
			}
			return fmt.Errorf("cannot %s %s: %w", verb, name, err)
		}
	}
}
