package events

import (
	"regexp"
	"strings"
	"sync"
)

// ImageKind is where the image of a job's container comes from.
type ImageKind int

// The kinds.
const (
	// NoImage is that of a job that runs on the host itself.
	NoImage ImageKind = iota
	// RegistryImage is in an OCI registry, as Docker's are.
	RegistryImage
	// LibraryImage is at an oras:// or library:// address, which only Apptainer reads.
	LibraryImage
	// URLImage is a file at any other URL.
	URLImage
	// PathImage is a .sif file or a directory.
	PathImage
)

// RegistryScheme begins the name of a [RegistryImage].
const RegistryScheme = "docker://"

// PullPolicy says when a host that has a registry's image fetches it again.
type PullPolicy string

// The policies.
const (
	// PullNewer fetches it if the registry says that its tag has moved. It is the default.
	PullNewer PullPolicy = "newer"
	// PullAlways also fetches it if the registry does not say.
	PullAlways PullPolicy = "always"
	// PullMissing never asks.
	PullMissing PullPolicy = "missing"
)

// KindOfImage reads a container_image. Without a scheme, it is a registry's if it ends in a tag or a digest.
func KindOfImage(image string) ImageKind {
	scheme, _, isURL := strings.Cut(image, "://")
	switch {
	case image == "":
		return NoImage
	case !isURL && (image[0] == '/' || image[0] == '.' || IsSIF(image) || !strings.Contains(image[strings.LastIndexByte(image, '/')+1:], ":")):
		return PathImage
	case !isURL, strings.EqualFold(scheme, "docker"):
		return RegistryImage
	case scheme == "oras", scheme == "library":
		return LibraryImage
	}
	return URLImage
}

// IsSIF reports whether an image is named like a file of Apptainer's.
func IsSIF(image string) bool { return strings.HasSuffix(strings.ToLower(image), ".sif") }

// ImageReference is the name of a [RegistryImage], in its parts.
type ImageReference struct {
	// Registry is a host, with its port if that is given.
	Registry   string
	Repository string
	// Version is ":" and a tag, or "@" and a digest.
	Version string
}

// ParseImageReference fills in what a name leaves out, as Docker does. It reports whether the name is valid.
func ParseImageReference(image string) (ImageReference, bool) {
	if scheme, rest, found := strings.Cut(image, "://"); found && strings.EqualFold(scheme, "docker") {
		image = rest
	}
	r := ImageReference{Registry: "docker.io", Repository: image, Version: ":latest"}
	if host, rest, found := strings.Cut(image, "/"); found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		r.Registry, r.Repository = host, rest
	}
	name, digest, pinned := strings.Cut(r.Repository, "@")
	name, tag, tagged := strings.Cut(name, ":")
	if r.Repository = name; pinned {
		r.Version = "@" + digest
	} else if tagged {
		r.Version = ":" + tag
	}
	if r.Registry == "docker.io" && !strings.Contains(name, "/") {
		r.Repository = "library/" + name
	}
	const longest = 512
	return r, len(image) <= longest && referencePattern().MatchString(r.String())
}

var referencePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\w[\w.-]*|\[[\da-fA-F:]+\])(:\d+)?(/[a-z\d]([a-z\d._-]*[a-z\d])?)+(:\w[\w.-]*|@[a-z\d]+:[\da-f]+)$`)
})

func (r ImageReference) String() string { return r.Registry + "/" + r.Repository + r.Version }

// Pinned reports a reference by digest, whose image never changes.
func (r ImageReference) Pinned() bool { return strings.HasPrefix(r.Version, "@") }
