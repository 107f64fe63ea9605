package manifest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// InImage reports a program of the system's, which a job in a container finds in its image.
func InImage(program string) bool {
	return slices.ContainsFunc([]string{"/bin/", "/sbin/", "/usr/"}, func(dir string) bool { return strings.HasPrefix(program, dir) })
}

// OwnProgram reports whether the executable of a job in a container is a file of its submitter's.
func OwnProgram(spec *events.JobSpec) bool {
	from := Resolve(spec, spec.Executable)
	inDir := !InImage(from) || path.Dir(from) == path.Clean(spec.InitialDir) && !isSystem(from)
	return spec.Executable != "" && !spec.ExecutableOnHost && inDir
}

// CheckImage says what is wrong with a container_image. A name with a macro is left to its host.
func CheckImage(image string) error {
	switch events.KindOfImage(image) {
	case events.RegistryImage:
		if _, ok := events.ParseImageReference(image); !ok && !strings.Contains(image, "$(") {
			return errors.New("this is not the name of an image; write [REGISTRY/]NAME[:TAG], with the name in lower case")
		}
	case events.URLImage:
		if urlLanding(image) == "." {
			return errors.New("the URL must end in the image's name")
		}
		return CheckInputURL(image)
	case events.NoImage, events.LibraryImage, events.PathImage:
	}
	return nil
}

// Image returns the job's image as an input, if it is one. That may be one of its [URLs].
func Image(spec *events.JobSpec) (Source, bool) {
	if spec.ContainerImage == "" {
		return Source{}, false
	}
	name := path.Clean(spec.ContainerImage)
	for _, source := range URLs(spec) {
		if source.Path == spec.ContainerImage || source.Name == name && name != "." {
			return source, true
		}
	}
	if events.KindOfImage(spec.ContainerImage) != events.PathImage {
		return Source{}, false
	}
	from := Resolve(spec, name)
	for _, listed := range spec.TransferInputFiles {
		if lands := landing(spec, listed); lands != "." && (lands == name || path.Clean(Resolve(spec, listed)) == path.Clean(from)) {
			return Source{Path: Resolve(spec, listed), Name: lands, Image: true}, true
		}
	}
	// Every host that has CernVM-FS sees the same files there.
	travels := path.IsAbs(from) && !spec.ContainerOnHost && !strings.HasPrefix(from, "/cvmfs/")
	return Source{Path: from, Name: path.Base(from), Image: true}, travels
}

// withImage adds the job's image to its sources, in place of a listed file that is the same.
func withImage(spec *events.JobSpec, sources []Source) []Source {
	source, ok := Image(spec)
	if !ok || IsURL(source.Path) {
		return sources
	}
	return append(slices.DeleteFunc(sources, func(s Source) bool { return s.Path == source.Path && s.Name == source.Name }), source)
}

// walkImage is walk for a directory that is a container's root. Its symlinks mean something only
// in there, so they travel as they are. The runtime supplies the devices and sockets.
func (s *scan) walkImage(ctx context.Context) error {
	return fs.WalkDir(s.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		var target string
		var file *os.File
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
		case len(s.entries) >= MaxEntries:
			return failure("read", s.shown, ErrTooMany)
		case entry.Type() == fs.ModeSymlink:
			if target, err = s.root.Readlink(name); err == nil {
				s.entries = append(s.entries, api.FileEntry{Path: api.FileName(name), Link: api.FileName(target)})
			}
		case entry.IsDir() || entry.Type().IsRegular():
			if file, err = s.root.OpenFile(name, ReadFlags, 0); err == nil {
				err = s.add(ctx, file, name)
				_ = file.Close()
			}
		}
		return failure("read", path.Join(s.shown, name), err)
	})
}

// link puts one of an image's symlinks in a scratch directory.
func link(root *os.Root, e api.FileEntry) error {
	if err := root.MkdirAll(path.Dir(string(e.Path)), 0o700); err != nil {
		return err
	}
	_ = root.Remove(string(e.Path)) // left by an earlier try
	return root.Symlink(string(e.Link), string(e.Path))
}
