package manifest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/roost-sched/roost/api"
)

// OwnPrefix begins the names of Roost's own files, which are never outputs.
const OwnPrefix = ".roost"

// Write puts an output in its place, whole or not at all, and on the disk for good. It keeps
// the mode, group and ACL of a file that it replaces. Once ctx has ended it replaces nothing, however long it was blocked.
func (d Disk) Write(ctx context.Context, file api.OutputFile, content io.Reader) error {
	dir := cmp.Or(file.Dir, ".")
	return failure("write", path.Join(dir, string(file.Path)), d.As(func() error {
		if file.Remapped {
			_ = os.MkdirAll(dir, dirMode(file.Mode)) // OpenRoot says what is wrong.
		}
		root, err := d.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		finish := func(written *os.File) error { return cmp.Or(written.Sync(), ctx.Err()) }
		old := accessOf(root, string(file.Path))
		if old == nil {
			return write(root, file.FileEntry, content, finish)
		}
		file.Mode = 0o600
		return write(root, file.FileEntry, content, func(written *os.File) error { return cmp.Or(old.giveTo(written), finish(written)) })
	}))
}

// dirMode opens a directory that is made for a file to those who may read that.
func dirMode(file fs.FileMode) fs.FileMode { return 0o700 | file&0o044 | file&0o044>>2 }

// WriteIn puts an input in a scratch directory.
func (d Disk) WriteIn(root *os.Root, e api.FileEntry, content io.Reader) error {
	return failure("write", string(e.Path), d.As(func() error {
		if e.Link != "" {
			return link(root, e)
		}
		return write(root, e, content, func(*os.File) error { return nil })
	}))
}

// write replaces a symlink at the entry's path, and never writes through it.
func write(root *os.Root, e api.FileEntry, content io.Reader, finish func(*os.File) error) error {
	name := string(e.Path)
	if err := root.MkdirAll(path.Dir(name), dirMode(e.Mode)); err != nil {
		return err
	}
	old, err := root.Lstat(name)
	if e.Directory {
		if made := errors.Is(err, fs.ErrNotExist); root.MkdirAll(name, 0o700) == nil && made {
			return root.Chmod(name, e.Mode.Perm()|0o700)
		}
		return root.MkdirAll(name, 0o700)
	}
	if err == nil && old.Mode().Type()&^fs.ModeSymlink != 0 {
		return errors.New("something other than a file has that name")
	}
	partial := path.Join(path.Dir(name), OwnPrefix+"-"+rand.Text())
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = cmp.Or(Copy(file, content, e), file.Chmod(e.Mode.Perm()), finish(file), file.Close()); err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial)
	}
	return err
}
