package manifest

import (
	"cmp"
	"context"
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
		finish := func(written *os.File, _ string) error { return cmp.Or(written.Sync(), ctx.Err(), written.Close()) }
		old := accessOf(root, string(file.Path))
		if old == nil {
			return d.write(root, file.FileEntry, content, finish)
		}
		file.Mode = 0o600
		return d.write(root, file.FileEntry, content, func(written *os.File, name string) error {
			return cmp.Or(old.giveTo(written), finish(written, name))
		})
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
		return d.write(root, e, content, func(written *os.File, name string) error {
			if e.Mode&0o100 != 0 {
				return CloseProgram(written, root, name)
			}
			return written.Close()
		})
	}))
}

// write replaces a symlink at the entry's path, and never writes through it. finish closes the file, under its partial name.
func (d Disk) write(root *os.Root, e api.FileEntry, content io.Reader, finish func(*os.File, string) error) error {
	name := string(e.Path)
	if dir := path.Dir(name); dir != "." {
		if err := root.MkdirAll(dir, dirMode(e.Mode)); err != nil {
			return err
		}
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
	partial, release := d.Partials.name(e)
	defer release()
	file, partial, err := createPartial(root, path.Dir(name), partial)
	if err != nil {
		return err
	}
	if err = cmp.Or(Copy(file, content, e), file.Chmod(e.Mode.Perm()), finish(file, partial)); err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial)
	}
	return err
}
