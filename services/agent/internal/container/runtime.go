package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/feature"
)

// Kind is a make of runtime.
type Kind string

// The kinds, by the names of their programs.
const (
	Apptainer Kind = "apptainer"
	Podman    Kind = "podman"
)

// Runtime is the host's. The zero value is none.
type Runtime struct {
	Kind    Kind
	Program string
	// Nsenter and Unsquashfs are the programs that go with Podman. The second may be missing.
	Nsenter, Unsquashfs string
	// Env has those of the agent's variables that bear on a runtime.
	Env []string
}

// Find returns the runtime that a setting names: a program, "none", or "" for the first that the host has.
func Find(setting string) (Runtime, error) {
	names := []string{setting}
	switch setting {
	case "none":
		return Runtime{}, nil
	case "":
		names = []string{string(Apptainer), string(Podman)}
	}
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return runtimeAt(program)
		} else if setting != "" {
			return Runtime{}, err
		}
	}
	return Runtime{}, nil
}

func runtimeAt(program string) (Runtime, error) {
	r := Runtime{Kind: Kind(filepath.Base(program)), Program: program, Env: slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return !slices.Contains([]string{"PATH", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "CONTAINERS_REGISTRIES_CONF"}, name)
	})}
	if r.Kind != Podman {
		return r, nil
	}
	var err error
	if r.Nsenter, err = exec.LookPath("nsenter"); err != nil {
		return Runtime{}, err
	}
	r.Unsquashfs, _ = exec.LookPath("unsquashfs") // The host then offers no SIFImages.
	return r, nil
}

// Attributes returns what a host with this runtime advertises: its features, and HTCondor's names for them.
func (r Runtime) Attributes() map[string]events.Expression {
	if r.Kind == "" {
		return nil
	}
	names := []string{feature.Containers, "HasContainer", "HasDocker", "HasDockerURL", "HasSandboxImage"}
	if r.Kind == Apptainer {
		names = append(names, feature.SIFImages, feature.Apptainer, "HasSingularity")
	} else if r.Unsquashfs != "" {
		names = append(names, feature.SIFImages)
	}
	attributes := map[string]events.Expression{"ContainerRuntime": events.Expression(classad.Quote(string(r.Kind)))}
	for _, name := range names {
		attributes[name] = "true"
	}
	return attributes
}

// command returns one that has the runtime's variables and some more, and none of the job's.
func (p *Plan) command(env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...) // The supervisor ends it.
	cmd.Dir, cmd.Env = p.dir, slices.Concat(p.Runtime.Env, env)
	return cmd
}

// run returns the last words of a command that fails. They go through a file, since a daemon that it leaves would keep a pipe open.
func (p *Plan) run(cmd *exec.Cmd) error {
	said, err := os.CreateTemp(p.dir, "said-")
	if err != nil {
		return err
	}
	defer os.Remove(said.Name())
	defer said.Close()
	cmd.Stderr = said
	if err = cmd.Run(); err == nil {
		return nil
	}
	text, _ := os.ReadFile(said.Name())
	if words := lastWords(string(text)); words != "" {
		return errors.New(words)
	}
	return fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err)
}

// lastWords keeps the end of what a program printed, on one line.
func lastWords(text string) string {
	const most = 1500
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[max(len(text)-most, 0):], "")), " ")
}
