// Package container runs a job's commands inside an image, with the host's Apptainer or Podman.
//
// The agent never runs a runtime itself. It writes a [Plan], and has the supervisor start this
// binary again, as the job's account and under [ProgramName]. That process has the runtime set the
// container up, and then becomes the command. So a runtime has no right that the job lacks, all that it
// starts is in the job's family, and its mounts are in namespaces that end with the job's last process.
package container

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Plan is what the agent asks for. A later release may read it, so it only gains fields.
type Plan struct {
	Runtime Runtime
	// Image is a name to fetch, or the path of an image to run.
	Image string
	// Config, if set, is the file with what a registry says of that image.
	Config string
	// User and Home are those of the job's account.
	User, Home string
	// Guest says that the host has no entry for that account.
	Guest bool

	// Scratch is the job's directory, and Target where the container has it too, if anywhere.
	Scratch, Target string
	// Shared are paths of the host's that the container has too, as far as they exist.
	Shared []string
	Mounts []Mount
	// MorePath, if set, is a directory for the end of PATH.
	MorePath string
	// Entrypoint has the image's own command run, with the job's as its arguments.
	Entrypoint bool

	// dir is the account's own, and has the plan.
	dir string
	// first says that this process is to become the job's own.
	first bool
}

// Mount shows a path of the host's in a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// option is the value of --mount, which both runtimes read as CSV.
func (m Mount) option() string {
	fields := []string{"type=bind", "src=" + m.Source, "dst=" + m.Target}
	if m.ReadOnly {
		fields = append(fields, "ro")
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll([][]string{fields}) // A buffer takes all.
	return strings.TrimSuffix(text.String(), "\n")
}

// The files of a plan's directory.
const (
	planFile   = "plan.json"
	faultFile  = "fault.json"
	configFile = "config.json"
	rootDir    = "root"
)

// Fetched returns the image and its config in the directory of a fetch.
func Fetched(dir string) (image, config string) {
	return filepath.Join(dir, rootDir), filepath.Join(dir, configFile)
}

// Write makes a directory with the plan in it, which the caller then gives to the account.
func (p *Plan) Write(dir string) error {
	text, err := json.Marshal(p)
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, planFile), text, 0o444)
	}
	if err == nil {
		err = os.Chmod(filepath.Join(dir, planFile), 0o444) // whatever the agent's umask
	}
	return err
}

func readPlan(dir string) (*Plan, error) {
	p := &Plan{dir: dir}
	text, err := os.ReadFile(p.path(planFile))
	if err != nil {
		return nil, err
	}
	return p, json.Unmarshal(text, p)
}

func (p *Plan) path(name string) string { return filepath.Join(p.dir, name) }

// stateDir makes a directory for one container. The job's own process has the same one again after each checkpoint.
func (p *Plan) stateDir() (string, error) {
	if !p.first {
		return os.MkdirTemp(p.dir, "state-")
	}
	dir := p.path("state")
	return dir, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
}
