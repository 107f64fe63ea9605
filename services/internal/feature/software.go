package feature

// These are the attributes of features that take more than an agent.
const (
	Containers = "HasContainerRuntime"
	SIFImages  = "HasSIF"
	Apptainer  = "HasApptainer"
)

// Software returns what a host needs for a feature beside its agent, or "".
func Software(attribute string) string {
	switch attribute {
	case Containers:
		return "Apptainer or Podman"
	case SIFImages:
		return "Apptainer, or Podman with squashfs-tools"
	case Apptainer:
		return "Apptainer"
	}
	return ""
}
