package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// What a container sees of its host is the same under both runtimes.

const (
	// ownDir has what Roost itself puts in a container.
	ownDir = "/.roost"
	// tmpDir is the container's /tmp, in the scratch directory, where it counts as the job's disk.
	tmpDir = "/.roost-tmp"
)

// under reports whether a path is a directory, or within it.
func under(dir, path string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// mounts lists the host's paths that the job has, parents first.
func (p *Plan) mounts() ([]Mount, error) {
	if err := os.MkdirAll(p.Scratch+tmpDir, 0o700); err != nil {
		return nil, err
	}
	_, mounts := selfInside()
	mounts = append(mounts, p.Mounts...)
	for _, m := range p.Mounts {
		if _, err := os.Stat(m.Source); err != nil {
			return nil, fmt.Errorf("CONTAINER_MOUNTS: %w", err)
		}
	}
	if p.Target != "" {
		mounts = append(mounts, Mount{Source: p.Scratch, Target: p.Target})
	}
	for _, path := range sharedPaths(append(slices.Clone(p.Shared), p.Scratch, p.dir)) {
		if !slices.ContainsFunc(mounts, func(m Mount) bool { return m.Target == path || m.Source == m.Target && under(m.Target, path) }) {
			mounts = append(mounts, Mount{Source: path, Target: path})
		}
	}
	for _, path := range []string{"/tmp", "/var/tmp"} {
		if slices.ContainsFunc(mounts, func(m Mount) bool { return under(m.Target, path) }) {
			continue
		}
		for _, m := range mounts {
			// Apptainer makes no mount point within another mount. It says so if this fails.
			if point := p.Scratch + tmpDir + strings.TrimPrefix(m.Target, path); under(path, m.Target) && os.MkdirAll(filepath.Dir(point), 0o755) == nil {
				_ = mountPoint(point, isDir(m.Source))
			}
		}
		mounts = append(mounts, Mount{Source: p.Scratch + tmpDir, Target: path})
	}
	slices.SortStableFunc(mounts, func(a, b Mount) int { return len(a.Target) - len(b.Target) })
	return mounts, nil
}

// sharedPaths returns those that exist, both as they are named and where their symlinks lead, parents first.
// It leaves out any that would hide the image's own system.
func sharedPaths(named []string) (paths []string) {
	system := strings.Fields("/ /bin /sbin /lib /lib64 /etc /opt /run /var /var/lib /usr /usr/bin /usr/sbin /usr/lib /usr/local /usr/local/bin /dev /proc /sys")
	for _, path := range named {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path), resolved)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return slices.Contains(system, path) })
}

// selfInside returns the command that runs this binary in any image, and the mounts for that.
// A binary that was built with cgo brings its C library along.
func selfInside() (command []string, mounts []Mount) {
	binary, _ := os.Executable() // The runtime refuses an empty path.
	var libraries []string
	self, _ := procfs.Self()
	regions, _ := self.ProcMaps()
	for _, region := range regions {
		name := filepath.Base(region.Pathname)
		library := Mount{region.Pathname, ownDir + "/" + name, true}
		if !filepath.IsAbs(region.Pathname) || !strings.Contains(name, ".so") || slices.Contains(mounts, library) {
			continue
		}
		if mounts = append(mounts, library); strings.HasPrefix(name, "ld-") {
			command = []string{library.Target}
		} else {
			libraries = append(libraries, library.Target)
		}
	}
	if command != nil {
		command = append(command, "--preload", strings.Join(libraries, ":"))
	}
	return append(command, ownDir+"/"+ProgramName), append(mounts, Mount{binary, ownDir + "/" + ProgramName, true})
}

// inside returns a text in which the scratch directory has the path that the job asked for.
func (p *Plan) inside(text string) string {
	if p.Target != "" && under(p.Scratch, text) {
		return p.Target + text[len(p.Scratch):]
	}
	return text
}

// workDir returns this process's directory, as the container has it.
func (p *Plan) workDir() (string, error) {
	dir, err := os.Readlink("/proc/self/cwd")
	scratch, lost := filepath.EvalSymlinks(p.Scratch)
	if under(scratch, dir) && p.Target != "" {
		dir = p.Target + dir[len(scratch):]
	}
	return dir, errors.Join(err, lost)
}

// variables are a process's, by name.
type variables map[string]string

// jobVariables returns this process's, as the container has them.
func (p *Plan) jobVariables() variables {
	env := variables{}
	env.fill(os.Environ())
	for name, value := range env {
		env[name] = p.inside(value)
	}
	return env
}

// fill adds the entries whose names are not yet set.
func (v variables) fill(entries []string) {
	for _, entry := range entries {
		name, value, ok := strings.Cut(entry, "=")
		if _, set := v[name]; ok && !set {
			v[name] = value
		}
	}
}

func (v variables) list(prefix string) (entries []string) {
	for name, value := range v {
		entries = append(entries, prefix+name+"="+value)
	}
	slices.Sort(entries)
	return entries
}

// accountFiles writes a passwd and a group file that are those under a root, with the job's account in them.
func (p *Plan) accountFiles(root, to string) (mounts []Mount, err error) {
	name := strings.ReplaceAll(p.User, ":", "")
	for file, id := range map[string]int{"passwd": os.Getuid(), "group": os.Getgid()} {
		text := fmt.Sprintf("%s:x:%d:\n", name, id)
		if file == "passwd" {
			text = fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", name, id, os.Getgid(), p.inside(p.Scratch))
		}
		// The first entry for an id counts.
		others, _ := readIn(root, "/etc/"+file, 1<<20)
		mounts = append(mounts, Mount{filepath.Join(to, file), "/etc/" + file, true})
		err = errors.Join(err, os.WriteFile(filepath.Join(to, file), append([]byte(text), others...), 0o644))
	}
	return mounts, err
}
