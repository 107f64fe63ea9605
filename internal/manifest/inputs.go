package manifest

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Source is one input of a job.
type Source struct {
	// Path is where it is, on the submitter's side.
	Path string `json:"path"`
	// Name is where it lands in the scratch directory. A directory's contents land in ".".
	Name string `json:"name"`
	// Program is the executable. One that a bare name stands for is Optional, as it may be in PATH.
	Program  bool `json:"program,omitempty"`
	Optional bool `json:"optional,omitempty"`
	// Image is that of the job's container.
	Image bool `json:"image,omitempty"`
}

// Travels reports whether a job runs on copies, in its scratch directory.
// Foreign says that a host of the job is outside its filesystem domain.
func Travels(spec *events.JobSpec, foreign bool) bool {
	switch {
	case spec.ShouldTransferFiles == events.TransferNever:
		return false
	case foreign, spec.ShouldTransferFiles == events.TransferAlways, len(spec.TransferOutputRemaps) > 0:
		return true
	case UsesURLs(spec):
		return true
	case spec.SavesFiles():
		// What one attempt did in place, the next would not find on another host.
		return true
	}
	// In place, the job would not find its files where its lists put them.
	moves := func(name string) bool {
		relative := strings.TrimPrefix(name, strings.TrimSuffix(spec.InitialDir, "/")+"/")
		return !path.IsAbs(spec.InitialDir) || path.Clean(relative) != landing(spec, name)
	}
	return slices.ContainsFunc(spec.TransferInputFiles, moves) || slices.ContainsFunc(spec.TransferOutputFiles, moves)
}

// landing is the name that a listed file has on the other side.
func landing(spec *events.JobSpec, name string) string {
	switch base := path.Base(name); {
	case spec.PreserveRelativePaths && filepath.IsLocal(name):
		return path.Clean(name)
	case strings.HasSuffix(name, "/") || base == "..":
		return "."
	default:
		return base
	}
}

// Resolve returns a path of the spec as the submitter's side knows it. It keeps
// "..", whose meaning depends on symlinks. Without an initial directory it stays relative.
func Resolve(spec *events.JobSpec, name string) string {
	if path.IsAbs(name) || !path.IsAbs(spec.InitialDir) {
		return name
	}
	return strings.TrimSuffix(spec.InitialDir, "/") + "/" + strings.TrimPrefix(name, "./")
}

// isSystem reports a program that every host has its own copy of.
func isSystem(program string) bool {
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, path.Dir(program))
}

func program(spec *events.JobSpec) (Source, bool) {
	from := Resolve(spec, spec.Executable)
	source := Source{Path: from, Name: path.Base(from), Program: true, Optional: !strings.Contains(spec.Executable, "/")}
	return source, path.IsAbs(from) && !spec.ExecutableOnHost && !isSystem(from) && (spec.ContainerImage == "" || OwnProgram(spec))
}

func stdin(spec *events.JobSpec) (Source, bool) {
	from := Resolve(spec, spec.Input)
	return Source{Path: from, Name: path.Base(from)}, spec.Input != "" && path.IsAbs(from) && path.Dir(from) != "/dev"
}

// Sources lists the inputs of a job that travels, but for its [URLs].
func Sources(spec *events.JobSpec) []Source {
	var sources []Source
	if source, ok := program(spec); ok {
		sources = append(sources, source)
	}
	if source, ok := stdin(spec); ok {
		sources = append(sources, source)
	}
	for _, name := range spec.TransferInputFiles {
		if !IsURL(name) {
			sources = append(sources, Source{Path: Resolve(spec, name), Name: landing(spec, name)})
		}
	}
	return withImage(spec, sources)
}

// InScratch returns the spec as it runs once its inputs have arrived. The pool
// keeps what it prints, until that is written on the submitter's side.
func InScratch(spec *events.JobSpec) events.JobSpec {
	moved := *spec
	if source, ok := program(spec); ok && !source.Optional {
		moved.Executable = "./" + source.Name
	}
	if source, ok := stdin(spec); ok {
		moved.Input = source.Name
	}
	if source, ok := Image(spec); ok {
		moved.ContainerImage = "./" + source.Name
	}
	if path.IsAbs(spec.InitialDir) {
		moved.InitialDir = ""
	}
	stdout, stderr := Printed(spec)
	if stdout != "" {
		moved.Output = ""
	}
	if stderr != "" {
		moved.Error = ""
	}
	return moved
}

// Printed returns the files on the submitter's side that stdout and stderr go to, or "".
func Printed(spec *events.JobSpec) (stdout, stderr string) {
	file := func(name string) string {
		if to := Resolve(spec, name); name != "" && path.IsAbs(to) && !slices.Contains([]string{os.DevNull, "/dev/stdout", "/dev/stderr"}, to) {
			return to
		}
		return ""
	}
	return file(spec.Output), file(spec.Error)
}

// Input is an entry of a source, at its place in the scratch directory.
type Input struct {
	api.FileEntry
	// Source and Within say where it is read.
	Source string
	Within api.FileName
}

// Inputs places the trees of a checked manifest. Two files may share a name only if they are alike.
func (m *Manifest) Inputs(sources []Source) ([]Input, error) {
	trees := m.Index()
	var inputs []Input
	taken := map[api.FileName]Input{}
	for _, source := range sources {
		tree, ok := trees[source.Path]
		if !source.Optional && (!ok || len(tree.Entries) == 0) {
			return nil, failure("read", source.Path, os.ErrNotExist)
		}
		for _, e := range tree.Entries {
			input := Input{e, source.Path, e.Path}
			if input.Path = api.FileName(path.Join(source.Name, string(e.Path))); source.Program {
				input.Mode |= 0o500
			}
			if other, ok := taken[input.Path]; !ok {
				inputs, taken[input.Path] = append(inputs, input), input
			} else if other.Digest != e.Digest || other.Directory != e.Directory {
				return nil, fmt.Errorf("%s and %s would both arrive as %s; rename one, or set preserve_relative_paths",
					path.Join(other.Source, string(other.Within)), path.Join(source.Path, string(e.Path)), input.Path)
			}
		}
	}
	return inputs, nil
}

// Index returns the trees by name.
func (m *Manifest) Index() map[string]Tree {
	trees := make(map[string]Tree, len(m.Trees))
	for _, tree := range m.Trees {
		trees[string(tree.Name)] = tree
	}
	return trees
}
