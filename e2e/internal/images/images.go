// Package images makes images for tests, and serves them from a registry on loopback.
package images

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// Registry is one of images, on loopback.
type Registry struct {
	// Host has its port.
	Host string
	// Downloads counts the layers and configs that were fetched.
	Downloads atomic.Int64
	// Password, once set, is needed for everything. The name is "lab".
	Password atomic.Pointer[string]

	tb testing.TB
}

// NewRegistry starts an empty one.
func NewRegistry(tb testing.TB) *Registry {
	tb.Helper()
	r, handler := &Registry{tb: tb}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); r.Password.Load() != nil && (user != "lab" || password != *r.Password.Load()) {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"log in first"}]}`, http.StatusUnauthorized)
			return
		}
		if request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/blobs/") {
			r.Downloads.Add(1)
		}
		handler.ServeHTTP(w, request)
	}))
	tb.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	return r
}

// Busybox returns an archive of a small system, with some more files. As in real images, they have several owners.
func Busybox(tb testing.TB, files map[string]string) []byte {
	tb.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	add := func(header tar.Header, content string) {
		header.Size = int64(len(content))
		pool.Must(0, w.WriteHeader(&header)).Or(tb)
		pool.Must(io.WriteString(w, content)).Or(tb)
	}
	for _, dir := range []string{"bin/", "etc/", "app/"} {
		add(tar.Header{Name: dir, Typeflag: tar.TypeDir, Mode: 0o755}, "")
	}
	add(tar.Header{Name: "bin/busybox", Mode: 0o755}, string(pool.Must(os.ReadFile(need.Program(tb, "busybox"))).Or(tb)))
	for _, applet := range []string{"sh", "cat", "echo", "true"} {
		add(tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "/bin/busybox", Mode: 0o777}, "")
	}
	add(tar.Header{Name: "etc/passwd", Mode: 0o644}, "root:x:0:0::/root:/bin/sh\n")
	add(tar.Header{Name: "etc/group", Mode: 0o644}, "root:x:0:\n")
	for path, content := range files {
		add(tar.Header{Name: path, Mode: 0o755, Uid: 100, Gid: 42}, content)
	}
	pool.Must(0, w.Close()).Or(tb)
	return archive.Bytes()
}

// Push stores a [Busybox] under a name, and returns what a job calls it.
func (r *Registry) Push(tag string, config v1.Config, files map[string]string) string {
	r.tb.Helper()
	archive := Busybox(r.tb, files)
	layer := pool.Must(tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil })).Or(r.tb)
	base := pool.Must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"}})).Or(r.tb)
	pool.Must(0, remote.Write(pool.Must(name.NewTag(r.Host+"/"+tag)).Or(r.tb), pool.Must(mutate.AppendLayers(base, layer)).Or(r.tb))).Or(r.tb)
	return "docker://" + r.Host + "/" + tag
}
