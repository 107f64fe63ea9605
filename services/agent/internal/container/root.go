package container

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// An image may be read-only or another user's, and yet lack the places where the job's files are to be
// mounted. An overlay cannot add those without subordinate ids. So Podman gets a root of the job's own,
// on which the image's entries are mounted, as far down as such a place is missing.

// place is a path in a container, at or above one that the image does not fill.
type place struct {
	// source is what is mounted there, if anything.
	source string
	below  map[string]*place
}

func (p *place) at(path string) *place {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if p.below == nil {
			p.below = map[string]*place{}
		}
		if p.below[name] == nil {
			p.below[name] = new(place)
		}
		p = p.below[name]
	}
	return p
}

// layOut makes the root, and returns the mounts together with those of the image.
func layOut(root, image string, mounts []Mount) ([]Mount, error) {
	top := new(place)
	for _, m := range mounts {
		top.at(m.Target).source = m.Source
	}
	// Podman puts things of its own in these.
	top.at("/proc").source = "/proc"
	top.at("/run/secrets")
	top.at("/run/.containerenv").source = os.DevNull
	l := &layout{root: root, image: image, mounts: mounts}
	if _, err := os.ReadDir(image); err != nil {
		return nil, err
	}
	err := l.fill("", top, true)
	return l.mounts, err
}

type layout struct {
	root, image string
	mounts      []Mount
}

// fill makes a directory of the root. If the image has one there, it gets that one's entries.
func (l *layout) fill(dir string, p *place, inImage bool) error {
	if err := os.Mkdir(l.root+dir, 0o755); err != nil {
		return err
	}
	var entries []fs.DirEntry
	if inImage {
		entries, _ = os.ReadDir(l.image + dir) // The job could not list it either.
	}
	var err error
	directories := map[string]bool{}
	for _, entry := range entries {
		if directories[entry.Name()] = entry.IsDir(); p.below[entry.Name()] == nil {
			err = errors.Join(err, l.show(dir+"/"+entry.Name(), entry.Type()))
		}
	}
	for name, below := range p.below {
		switch path := dir + "/" + name; {
		case below.source != "":
			err = errors.Join(err, mountPoint(l.root+path, isDir(below.source)))
		case directories[name] && l.fits(path, below):
			err = errors.Join(err, l.show(path, fs.ModeDir))
		default:
			err = errors.Join(err, l.fill(path, below, directories[name]))
		}
	}
	return err
}

// fits reports whether the image has a mount point for everything at and below a place.
func (l *layout) fits(path string, p *place) bool {
	info, err := os.Lstat(l.image + path)
	if err != nil || p.source != "" {
		return err == nil && (info.IsDir() || info.Mode().IsRegular()) && info.IsDir() == isDir(p.source)
	}
	for name, below := range p.below {
		if !info.IsDir() || !l.fits(path+"/"+name, below) {
			return false
		}
	}
	return info.IsDir()
}

// show puts one of the image's entries in the root.
func (l *layout) show(path string, kind fs.FileMode) error {
	switch kind {
	case fs.ModeSymlink:
		target, err := os.Readlink(l.image + path)
		return errors.Join(err, os.Symlink(target, l.root+path))
	case fs.ModeDir, 0:
		l.mounts = append(l.mounts, Mount{l.image + path, path, true})
		return mountPoint(l.root+path, kind.IsDir())
	default:
		return nil
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func mountPoint(path string, directory bool) error {
	if directory {
		return os.Mkdir(path, 0o755)
	}
	return unix.Mknod(path, unix.S_IFREG|0o644, 0)
}

// addMountPoints gives a fetched image those that every job needs, which spares each start many mounts.
func addMountPoints(image string, dirs []string) {
	root, err := os.OpenRoot(image)
	if err != nil {
		return
	}
	defer root.Close()
	// layOut makes up for whatever fails here.
	for _, dir := range append(dirs, "/etc", "/var/tmp") {
		_ = root.MkdirAll("."+dir, 0o755)
	}
	for _, name := range []string{"etc/passwd", "etc/group", "etc/hostname", "etc/hosts", "etc/resolv.conf"} {
		if file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
			_ = file.Close()
		}
	}
}
