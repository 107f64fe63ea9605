package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// imageSetting reads --image. A name that could be a path or a registry's is a path only if there is a file of that name.
func imageSetting(image string) ([]string, error) {
	if image == "" {
		return nil, errors.New("it names no image")
	}
	var err error
	switch _, missing := os.Stat(image); {
	case missing == nil, events.IsSIF(image) && !strings.Contains(image, "://"), image[0] == '.', image[0] == '/':
		image, err = filepath.Abs(image)
	case !strings.Contains(image, "://"):
		image = events.RegistryScheme + image
	}
	return []string{"container_image=" + image}, err
}

// isOwnProgram reports whether the command of roost run is a file of this machine's, and not of its host's or its image's.
func isOwnProgram(spec *api.JobSpec) bool {
	if spec.ContainerImage == "" {
		return !spec.ExecutableOnHost && strings.Contains(spec.Executable, "/")
	}
	if !filepath.IsAbs(spec.Executable) {
		return strings.Contains(spec.Executable, "/")
	}
	_, err := os.Stat(spec.Executable)
	return err == nil && !manifest.InImage(spec.Executable) && !strings.HasPrefix(spec.Executable, "/opt/")
}
