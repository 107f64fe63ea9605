// Package fleet runs pools whose servers and agents are containers, each pool
// on a network of its own. Nothing is pulled: the images are made from this
// checkout and this machine's files. All that a test starts ends with the test.
package fleet

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// Image is the name of an image.
type Image string

// Images builds each image when it is first wanted. The zero value is ready.
type Images struct {
	dir      string
	provider *testcontainers.DockerProvider

	once                sync.Once
	err                 error
	server, base, agent Image

	mu    sync.Mutex
	built []Image
}

// Main runs a package's tests, and removes the images. Call it from TestMain.
func (i *Images) Main(m *testing.M) int {
	// Ryuk, which would clean up, is an image to pull.
	err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
	if err == nil {
		i.dir, err = os.MkdirTemp("", "roost-image-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(i.dir)
	code := m.Run()
	for _, image := range slices.Backward(i.built) {
		if _, err := i.docker().ImageRemove(context.Background(), string(image), client.ImageRemoveOptions{PruneChildren: true}); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
	return code
}

// Server returns the image of deployments/image/Dockerfile.
func (i *Images) Server(tb testing.TB) Image {
	tb.Helper()
	i.prepare(tb)
	return i.server
}

// Base returns an image with BusyBox and the accounts root and alice, and no roost.
func (i *Images) Base(tb testing.TB) Image {
	tb.Helper()
	i.prepare(tb)
	return i.base
}

// Agent returns the image of deployments/image/agent.Dockerfile, on Base.
func (i *Images) Agent(tb testing.TB) Image {
	tb.Helper()
	i.prepare(tb)
	return i.agent
}

// Binary returns the path of the static roost that the images have.
func (i *Images) Binary(tb testing.TB) string {
	tb.Helper()
	i.prepare(tb)
	return filepath.Join(i.dir, "image", "roost")
}

// Extend returns an image with more of this machine's files and directories,
// each at the path that it has here. Symbolic links are followed.
func (i *Images) Extend(tb testing.TB, from Image, paths ...string) Image {
	tb.Helper()
	dir := tb.TempDir()
	const script = `mkdir root && tar --create --dereference --hard-dereference "$@" | tar --extract --directory root`
	stage := exec.Command("bash", append([]string{"-o", "pipefail", "-c", script, "bash"}, slices.Compact(slices.Sorted(slices.Values(paths)))...)...)
	stage.Dir = dir
	if err := run(stage); err != nil {
		tb.Fatal(err)
	}
	image, err := i.layer(from, dir)
	if err != nil {
		tb.Fatal(err)
	}
	return image
}

// WithLibraries returns the paths of programs or plugins, and of the shared libraries that they load.
func WithLibraries(tb testing.TB, paths ...string) []string {
	tb.Helper()
	listing, err := exec.Command(need.Program(tb, "ldd"), paths...).CombinedOutput()
	if err != nil {
		tb.Fatalf("ldd: %v\n%s", err, listing)
	}
	paths = slices.Clone(paths)
	for _, match := range regexp.MustCompile(`\s(/\S+) \(0x`).FindAllSubmatch(listing, -1) {
		paths = append(paths, string(match[1]))
	}
	return paths
}

func (i *Images) docker() client.APIClient { return i.provider.Client() }

func (i *Images) prepare(tb testing.TB) {
	tb.Helper()
	busybox := need.Program(tb, "busybox")
	if !static(busybox) {
		need.Missing(tb, "a static busybox")
	}
	if exec.Command("docker", "version").Run() != nil {
		need.Missing(tb, "a Docker daemon")
	}
	if i.once.Do(func() { i.err = i.buildAll(busybox) }); i.err != nil {
		tb.Fatal(i.err)
	}
}

func (i *Images) buildAll(busybox string) (err error) {
	if i.provider, err = testcontainers.NewDockerProvider(); err != nil {
		return err
	}
	dir := filepath.Join(i.dir, "image")
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(need.Checkout(), "deployments", "image"))); err != nil {
		return err
	}
	if err := run(compile(filepath.Join(dir, "roost"))); err != nil {
		return err
	}
	if i.server, err = i.build(dir, "Dockerfile", nil); err != nil {
		return err
	}
	if i.base, err = i.buildBase(busybox); err != nil {
		return err
	}
	i.agent, err = i.build(dir, "agent.Dockerfile", map[string]*string{"BASE": new(string(i.base))})
	return err
}

// compile takes the binary under test where there is one that an image can run.
func compile(target string) *exec.Cmd {
	if pool.Binary() != "" && static(pool.Binary()) {
		return exec.Command("cp", pool.Binary(), target)
	}
	build := exec.Command("go", "build", "-ldflags=-s", "-o", target, ".")
	build.Dir, build.Env = need.Checkout(), append(os.Environ(), "CGO_ENABLED=0")
	return build
}

func static(program string) bool { return exec.Command("ldd", program).Run() != nil }

const baseScript = `set -e
mkdir -p base/root && cd base/root
mkdir -p bin etc var/lib && mkdir -m 1777 tmp var/tmp
cp "$1" bin/busybox
for applet in $(bin/busybox --list); do [ -e "bin/$applet" ] || ln -s busybox "bin/$applet"; done
printf '%s\n' root:x:0:0::/:/bin/sh alice:x:1000:1000::/tmp:/bin/sh >etc/passwd
printf '%s\n' root:x:0: alice:x:1000: >etc/group`

func (i *Images) buildBase(busybox string) (Image, error) {
	stage := exec.Command("sh", "-c", baseScript, "sh", busybox)
	stage.Dir = i.dir
	if err := run(stage); err != nil {
		return "", err
	}
	return i.layer("scratch", filepath.Join(i.dir, "base"))
}

// layer puts dir/root on top of an image.
func (i *Images) layer(from Image, dir string) (Image, error) {
	if err := os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte("FROM "+from+"\nCOPY root /\n"), 0o644); err != nil {
		return "", err
	}
	return i.build(dir, "Dockerfile", nil)
}

func (i *Images) build(dir, dockerfile string, args map[string]*string) (Image, error) {
	tag, err := i.provider.BuildImage(context.Background(), &testcontainers.ContainerRequest{FromDockerfile: testcontainers.FromDockerfile{
		Context: dir, Dockerfile: dockerfile, BuildArgs: args, Repo: "roost-test", Tag: strings.ToLower(rand.Text()), KeepImage: true,
		// A layer from the cache may be another run's, which will remove it.
		BuildOptionsModifier: func(options *client.ImageBuildOptions) { options.NoCache = true },
	}})
	if err != nil {
		return "", fmt.Errorf("building %s: %w", dockerfile, err)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.built = append(i.built, Image(tag))
	return Image(tag), nil
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
