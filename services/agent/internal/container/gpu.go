package container

import (
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A container has the host's /dev, where the job's cgroup says which GPUs it may open. AMD's libraries
// come with an image. NVIDIA's must be those of the host's driver.

// gpuDir has them in a container of Podman's.
const gpuDir = ownDir + "/nvidia"

// hasNVIDIA reports whether the job was given a card of that make.
func hasNVIDIA() bool {
	given := os.Getenv("NVIDIA_VISIBLE_DEVICES")
	return given != "" && given != "none"
}

func (p *Plan) nvidiaMounts() []Mount {
	// On a host without that cache, the job finds no driver outside either.
	listing, _ := p.command(nil, "/sbin/ldconfig", "-p").Output()
	mounts := driverLibraries(string(listing))
	if tool, err := exec.LookPath("/usr/bin/nvidia-smi"); err == nil {
		mounts = append(mounts, Mount{tool, gpuDir + "/nvidia-smi", true})
	}
	return mounts
}

// driverLibraries reads lines such as "libcuda.so.1 (libc6,x86-64) => /usr/lib/libcuda.so.1". Those of the host's own word size come first.
func driverLibraries(listing string) (mounts []Mount) {
	families := []string{"libcuda.so", "libcudadebugger.", "libnvidia-", "libnvcuvid.", "libnvoptix.", "libEGL_nvidia.", "libGLX_nvidia."}
	for line := range strings.Lines(listing) {
		about, path, found := strings.Cut(strings.TrimSpace(line), " => ")
		name, _, _ := strings.Cut(about, " ")
		library := Mount{path, gpuDir + "/" + name, true}
		if !found || !slices.ContainsFunc(families, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
			slices.ContainsFunc(mounts, func(m Mount) bool { return m.Target == library.Target }) {
			continue
		}
		if _, err := os.Stat(path); err == nil {
			mounts = append(mounts, library)
		}
	}
	return mounts
}
