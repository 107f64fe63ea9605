package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
)

// Containers is how a host runs jobs that have an image.
type Containers struct {
	// Runtime is a program, "none", or "" for the first that the host has.
	Runtime string
	// Cache bounds the images that the host keeps.
	Cache  events.Megabytes
	Mounts []Mount
}

// Mount is a path of the host's that every container has.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

func (v *view) containers() Containers {
	c := Containers{Cache: events.Megabytes(v.number("CONTAINER_CACHE_MB", 51200, bounds{1, 1e9, "a number of MiB from 1 to 1e9"}))}
	runtime, def := v.own("CONTAINER_RUNTIME")
	if c.Runtime = strings.Trim(runtime, `"`); !filepath.IsAbs(c.Runtime) {
		c.Runtime = strings.ToLower(c.Runtime)
	}
	if !slices.Contains([]string{"", "none", "apptainer", "podman"}, c.Runtime) &&
		(!filepath.IsAbs(c.Runtime) || !slices.Contains([]string{"apptainer", "podman"}, filepath.Base(c.Runtime))) {
		v.failf(def, "use apptainer, podman, the absolute path of either, or none")
	}
	list, def := v.own("CONTAINER_MOUNTS")
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(", \t\"", r) }) {
		paths, readOnly := strings.CutSuffix(strings.TrimSuffix(entry, ":rw"), ":ro")
		source, target, moved := strings.Cut(paths, ":")
		if !moved {
			target = source
		}
		m := Mount{filepath.Clean(source), filepath.Clean(target), readOnly}
		if !filepath.IsAbs(source) || !filepath.IsAbs(target) || m.Target == "/" || strings.Contains(target, ":") {
			v.failf(def, "%.200q is not PATH[:PATH INSIDE][:ro], with absolute paths", entry)
		} else if slices.ContainsFunc(c.Mounts, func(other Mount) bool { return other.Target == m.Target }) {
			v.failf(def, "%.200s is mounted twice", m.Target)
		}
		c.Mounts = append(c.Mounts, m)
	}
	return c
}
