package container

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// fetch leaves the image as a directory, which either runtime starts quickly and any number of jobs can share.
func (p *Plan) fetch() (err error) {
	switch kind := events.KindOfImage(p.Image); kind {
	case events.PathImage:
		err = p.unpackSIF()
	case events.LibraryImage:
		_, name, _ := strings.Cut(p.Image, "://")
		registry, _, _ := strings.Cut(name, "/")
		err = p.build(p.Image, p.registryOptions(registry))
	default:
		reference, valid := events.ParseImageReference(p.Image)
		if !valid || kind != events.RegistryImage {
			return errors.New("this is not the name of an image")
		}
		err = p.pull(reference)
	}
	if err != nil {
		return err
	}
	addMountPoints(p.path(rootDir), p.Shared)
	dir, err := os.Open(p.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Or a host that lost power would run jobs in an image with empty files.
	return unix.Syncfs(int(dir.Fd()))
}

// registryOptions are those of the runtime's pull from a registry.
func (p *Plan) registryOptions(registry string) (options []string) {
	if isLoopback(registry) {
		options = append(options, map[Kind]string{Apptainer: "--no-https", Podman: "--tls-verify=false"}[p.Runtime.Kind])
	}
	if file := p.loginFile(registry); file != "" {
		options = append(options, "--authfile", file)
	}
	return options
}

func (p *Plan) pull(reference events.ImageReference) error {
	address, options := events.RegistryScheme+reference.String(), p.registryOptions(reference.Registry)
	if p.Runtime.Kind == Apptainer {
		return p.build(address, options)
	}
	return p.inPodmanStore(`id=$("$podman" --log-level=fatal pull --quiet "$@")
"$podman" image inspect --format '{{json .Config}}' "$id" >`+configFile+`
layers=$("$podman" image mount "$id")
cp -a "$layers" `+rootDir+`
chmod u+rwx `+rootDir, append(options, address)...)
}

// inPodmanStore runs a script where it can read the layers of a store that lasts no longer.
func (p *Plan) inPodmanStore(script string, args ...string) error {
	state, err := p.stateDir()
	if err != nil {
		return err
	}
	env, err := podmanState(state, "overlay")
	if err != nil {
		return err
	}
	defer dismiss(state)
	return p.run(p.podman(env, append([]string{"/bin/sh", "-ec", "podman=$0\n" + script, p.Runtime.Program}, args...)...))
}

func (p *Plan) build(address string, options []string) error {
	cmd, err := p.apptainer(nil, slices.Concat([]string{"build", "--sandbox", "--disable-cache"}, options, []string{p.path(rootDir), address}))
	if err != nil {
		return err
	}
	return p.run(cmd)
}

func (p *Plan) unpackSIF() error {
	offset, err := filesystemIn(p.Image)
	if err != nil {
		return err
	} else if p.Runtime.Unsquashfs == "" {
		return errors.New("it is a file, and Podman needs unsquashfs for that")
	}
	return p.run(p.command(nil, p.Runtime.Unsquashfs,
		"-quiet", "-no-progress", "-no-xattrs", "-no-exit-code", "-processors", "2", "-offset", strconv.FormatInt(offset, 10), "-dest", p.path(rootDir), p.Image))
}

// Leftovers lists what a finished fetch no longer needs.
func Leftovers(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains([]string{rootDir, configFile}, entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
