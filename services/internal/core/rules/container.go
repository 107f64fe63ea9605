package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// checkContainer refuses a container that no host could start.
func checkContainer(s *events.JobSpec) error {
	if s.ContainerImage == "" {
		return nil
	}
	if err := manifest.CheckImage(s.ContainerImage); err != nil {
		return invalid("container_image", "%.200q: %v", s.ContainerImage, err)
	}
	relative := func(name string) bool { return !path.IsAbs(name) && !strings.HasPrefix(name, "$$(") }
	switch target := s.ContainerTargetDir; {
	case s.Universe == events.Local:
		return invalid("container_image", "is set, but a local job runs in no container")
	case events.KindOfImage(s.ContainerImage) == events.PathImage && relative(s.ContainerImage) && relative(s.InitialDir) && len(s.TransferInputFiles) == 0:
		return invalid("container_image", "%.200q is a relative path, which needs an absolute initial_dir; a registry's image begins with docker://", s.ContainerImage)
	case events.KindOfImage(s.ContainerImage) == events.URLImage && s.ShouldTransferFiles == events.TransferNever:
		return invalid("should_transfer_files", "is no, but the image is a URL; use if_needed")
	case target != "" && (!path.IsAbs(target) || slices.Contains([]string{"", "proc", "sys", "dev"}, strings.Split(path.Clean(target), "/")[1])):
		return invalid("container_target_dir", "%.200q must be an absolute path, other than / and outside /proc, /sys and /dev", target)
	}
	return nil
}

// settleUniverses takes HTCondor's two universes for containers, which are the vanilla one with an image.
func settleUniverses(spec *events.ClusterSpec) error {
	contained := func(u events.Universe) bool { return u == "container" || u == "docker" }
	common := &spec.Common
	for i := range spec.Jobs {
		entry := &spec.Jobs[i]
		if contained(cmp.Or(entry.Universe, common.Universe)) && cmp.Or(entry.ContainerImage, common.ContainerImage) == "" {
			return invalid("container_image", "is required in the %s universe", cmp.Or(entry.Universe, common.Universe))
		}
		if contained(entry.Universe) {
			entry.Universe = events.Vanilla
		}
	}
	if contained(common.Universe) {
		common.Universe = events.Vanilla
	}
	return nil
}
