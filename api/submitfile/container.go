package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// imageCommands are the ways to name an image.
func imageCommands() []string {
	return []string{"container_image", "docker_image", "SingularityImage", "ApptainerImage"}
}

// containerRule comes before the rule for the program, whose meaning depends on it.
func containerRule() rule {
	image := uploaded(commandOf("container_image"))
	onHost, entrypoint := commandOf("container_on_host"), commandOf("container_entrypoint")
	onHost.attribute, entrypoint.attribute = "TransferContainer", "DockerOverrideEntrypoint"
	return group((*job).applyContainer, image, onHost, entrypoint,
		command{name: "docker_image", attribute: "DockerImage", text: true, field: image.field},
		command{name: "SingularityImage", attribute: "SingularityImage", text: true, field: image.field},
		command{name: "ApptainerImage", attribute: "ApptainerImage", text: true, field: image.field},
		command{name: "WantContainer", attribute: "WantContainer"}, command{name: "WantDocker", attribute: "WantDocker"})
}

func (j *job) applyContainer() error {
	j.commands["executable"].rule.stale = true
	by, image, err := j.image()
	transfer, badTransfer := optional(j, "transfer_container", parseBool)
	override, badOverride := optional(j, "docker_override_entrypoint", parseBool)
	onHost := !transfer
	if j.value("transfer_container") == "" {
		// HTCondor leaves an image that only an attribute names to the hosts.
		onHost = strings.HasSuffix(by, "Image") && path.IsAbs(image)
	}
	j.spec.ContainerImage, j.spec.ContainerOnHost = image, onHost && image != ""
	j.spec.ContainerEntrypoint = image != "" && !override && (by == "docker_image" || j.value("docker_override_entrypoint") != "")
	return cmp.Or(err, badTransfer, badOverride)
}

// image returns the job's image, and the command that names it.
func (j *job) image() (by, image string, _ error) {
	for _, name := range imageCommands() {
		text := unquote(j.value(name))
		if text == "" || strings.EqualFold(text, "undefined") {
			continue
		}
		if name == "docker_image" && !strings.Contains(text, "://") {
			text = events.RegistryScheme + text
		}
		if err := cmp.Or(checkConstant(text), manifest.CheckImage(text)); err != nil {
			return "", "", j.fault(name, err)
		}
		if image != "" && image != text {
			return "", "", j.fault(name, fmt.Errorf("%s names another image; keep one of the two", by))
		}
		by, image = cmp.Or(by, name), text
	}
	return by, image, nil
}

// checkConstant refuses an expression that chooses among images.
func checkConstant(text string) error {
	if _, err := classad.ParseOld(text); err == nil && strings.Contains(text, `"`) {
		return errors.New("an image cannot be an expression; name one, or use $$(Name) for an attribute of the slot")
	}
	return nil
}

// checkContainer refuses a job that asks for a container without an image, or for one where there can be none.
func (j *job) checkContainer() error {
	if j.spec.ContainerImage != "" {
		if j.spec.Universe == events.Local {
			return j.fault("universe", errors.New("a local job runs in no container; use vanilla"))
		}
		return nil
	}
	lacking := errors.New("the job needs container_image or docker_image")
	if universe := j.value("universe"); strings.EqualFold(universe, "docker") || strings.EqualFold(universe, "container") {
		return j.fault("universe", lacking)
	}
	for _, name := range [...]string{"WantContainer", "WantDocker"} {
		if wanted, err := optional(j, name, parseBool); wanted || err != nil {
			return cmp.Or(err, j.fault(name, lacking))
		}
	}
	return nil
}

// programInImage returns the executable of a job in a container, and whether the image has it.
// Unless transfer_executable says, it is the user's own if this machine has it outside its system's directories.
func (j *job) programInImage(name string, transfer bool) (string, bool) {
	own := j.disk.path(name)
	switch _, err := j.disk.stat(own); {
	case name == "":
		return "", true
	case j.value("transfer_executable") != "" && !transfer:
		return name, true
	case transfer, err == nil && !manifest.InImage(name) && !strings.HasPrefix(name, "/opt/"):
		return own, false
	case path.IsAbs(name):
		return name, true
	case !strings.Contains(name, "/"):
		return name, false // The host looks for it among the inputs, and in the image's PATH.
	}
	return own, false
}

// checkImageFile warns of an image that would travel, and is not there.
func (j *job) checkImageFile() {
	if source, travels := manifest.Image(&j.spec); travels && !manifest.IsURL(source.Path) {
		by, _, _ := j.image()
		j.checkFile(by, source.Path)
	}
}
