package hostapi

import (
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/events"
)

// Stream is one of the two that a job prints to.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Streams lists both, in the order of their descriptors.
func Streams() [2]Stream { return [2]Stream{Stdout, Stderr} }

// Descriptor is the stream's number in a process.
func (s Stream) Descriptor() int {
	if s == Stderr {
		return 2
	}
	return 1
}

// File is the file that a spec names for the stream, or "" where the pool keeps it.
func (s Stream) File(spec *events.JobSpec) string {
	name := spec.Output
	if s == Stderr {
		name = spec.Error
	}
	if name == "/dev/stdout" || name == "/dev/stderr" {
		return ""
	}
	return name
}

// InPlace is the absolute path of that file, if it is outside the scratch
// directory and so stays on the host.
func (s Stream) InPlace(spec *events.JobSpec) string {
	name := s.File(spec)
	switch {
	case name == "" || filepath.IsAbs(name):
		return name
	case filepath.IsAbs(spec.InitialDir):
		return strings.TrimSuffix(spec.InitialDir, "/") + "/" + name
	}
	return ""
}

// Artifact points to the stream's digest among a run's artifacts.
func (s Stream) Artifact(a *events.Artifacts) *events.Digest {
	if s == Stderr {
		return &a.Stderr
	}
	return &a.Stdout
}
