package submitfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/manifest"
)

func TestContainerCommands(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"run.sh", "a.sif"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for text, want := range map[string]string{
		"universe = container | container_image = a.sif | executable = run.sh":                     "a.sif runs DIR/run.sh, sends DIR/run.sh DIR/a.sif",
		"container_image = a.sif | transfer_input_files = a.sif | executable = /usr/bin/env":       "a.sif runs /usr/bin/env, sends DIR/a.sif",
		"container_image = a.sif | transfer_container = false | executable = DIR/run.sh":           "a.sif runs DIR/run.sh, sends DIR/run.sh",
		"container_image = /cvmfs/x/debian:12 | executable = /app/solve":                           "/cvmfs/x/debian:12 runs /app/solve, sends",
		"container_image = python:3.12 | executable = python3 | transfer_executable = false":       "python:3.12 runs python3, sends",
		"UNIVERSE = Docker | Docker_Image = debian":                                                "docker://debian runs , sends through its entrypoint",
		"docker_image = \"debian\" | docker_override_entrypoint = true | executable = /bin/true":   "docker://debian runs /bin/true, sends",
		"+SingularityImage = \"/images/a.sif\" | shell = true":                                     "/images/a.sif runs /bin/sh, sends",
		"+SingularityImage = \"./a.sif\" | transfer_input_files = DIR/a.sif | executable = /app/x": "./a.sif runs /app/x, sends DIR/a.sif",
		"+WantDocker = true | +DockerImage = \"lab/x:1\" | executable = /app/x":                    "docker://lab/x:1 runs /app/x, sends through its entrypoint",
		"container_image = a.sif | transfer_input_files = https://lab.example/a.sif":               "a.sif runs , sends",
		"universe = parallel | machine_count = 2 | container_image = docker://mpi":                 "docker://mpi runs , sends",

		"universe = docker | executable = run.sh":                   "job.sub:1: universe = docker: the job needs container_image or docker_image",
		"+WantContainer = true | executable = run.sh":               "job.sub:1: +WantContainer = true: the job needs",
		"universe = local | container_image = a.sif":                "job.sub:1: universe = local: a local job runs in no container",
		"container_image = a.sif | docker_image = b":                "job.sub:2: docker_image = b: container_image names another image",
		"docker_image = Debian Stable":                              "job.sub:1: docker_image = Debian Stable: this is not the name of an image",
		"docker_image = --privileged":                               "job.sub:1: docker_image = --privileged: this is not the name of an image",
		"container_image = osdf:///a.sif":                           "job.sub:1: container_image = osdf:///a.sif: \"osdf:///a.sif\" is not an http, https or file URL",
		"+SingularityImage = ifThenElse(Big, \"a.sif\", \"b.sif\")": "job.sub:1: +SingularityImage = ifThenElse(Big, \"a.sif\", \"b.sif\"): an image cannot be an expression",
		"container_image = b.sif | executable = /bin/true":          "container_image: DIR/b.sif does not exist",
	} {
		file := strings.NewReplacer(" | ", "\r\n", "DIR", dir).Replace(text) + "\r\nqueue\r\n"
		parsed, err := Parse("job.sub", strings.NewReader(file), Options{Dir: dir})
		got, whole := fmt.Sprint(err), err == nil
		if whole && len(parsed.Warnings) > 0 {
			got = parsed.Warnings[0].Text
		} else if whole {
			spec := parsed.Cluster.Jobs[0].Over(&parsed.Cluster.Common)
			got = spec.ContainerImage + " runs " + spec.Executable + ", sends"
			for _, source := range manifest.Sources(&spec) {
				got += " " + source.Path
			}
			if spec.ContainerEntrypoint {
				got += " through its entrypoint"
			}
		}
		if got = strings.ReplaceAll(got, dir, "DIR"); got != want && (whole || !strings.HasPrefix(got, want)) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}
