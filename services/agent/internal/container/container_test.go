package container

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
)

// tree makes files from lines such as "bin/sh", "bin/sh: text" and "lib -> usr/lib".
func tree(t *testing.T, lines ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, line := range lines {
		name, target, isLink := strings.Cut(line, " -> ")
		name, text, _ := strings.Cut(name, ": ")
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestRootHasTheImageAroundEachMountPoint(t *testing.T) {
	image, host := tree(t, "usr/bin/sh", "bin -> usr/bin", "etc/hosts", "etc/motd", "var/lib/dpkg/status", "var/log/x", "home -> /var/home"), tree(t, "hosts")
	root := filepath.Join(t.TempDir(), "root")
	mounts, err := layOut(root, image, []Mount{{Source: host + "/hosts", Target: "/etc/hosts"}, {Source: host, Target: "/var/lib/roost"}, {Source: host, Target: "/home/alice"}})
	if err != nil {
		t.Fatal(err)
	}
	var shown []string
	for _, m := range mounts {
		if m.Source == image+m.Target && m.ReadOnly {
			shown = append(shown, m.Target)
		}
	}
	if slices.Sort(shown); fmt.Sprint(shown) != "[/etc /usr /var/lib/dpkg /var/log]" {
		t.Errorf("of the image, the root has %s", shown)
	}
	if target, _ := os.Readlink(root + "/bin"); target != "usr/bin" || !isDir(root+"/var/lib/roost") || !isDir(root+"/home/alice") {
		t.Errorf("the root lacks a mount point, or /bin leads to %q", target)
	}
}

func TestProgramIsFoundInTheImageAlone(t *testing.T) {
	root := tree(t, "opt/busybox", "bin/sh -> /opt/busybox", "bin/gone -> /bin/true", "work/own: #!/bin/sh -e\n", "work/bash: #! /bin/bash\n", "work/dos: #!/bin/sh\r\n")
	for name, want := range map[string]string{
		"sh": "/bin/sh", "own": "/work/own", "./own": "/work/own",
		"gone":       "cannot find gone in PATH (/usr/bin:/bin)",
		"/bin/true":  "cannot run /bin/true: no such file or directory",
		"/opt":       "cannot run /opt: permission denied",
		"/work/bash": `cannot run /work/bash: its interpreter "/bin/bash" is missing`,
		"dos":        "cannot run /work/dos: the script has Windows line endings (CRLF), so convert it with dos2unix",
	} {
		got, err := findProgram(root, name, "/work", "/usr/bin:/bin")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestOnlyTheDriversLibrariesAreMounted(t *testing.T) {
	host := tree(t, "64/libcuda.so.1", "32/libcuda.so.1", "64/libcudart.so.12", "64/libnvidia-ml.so.1")
	got := driverLibraries(strings.ReplaceAll(`5 libs found in cache
	libnvidia-ml.so.1 (libc6,x86-64) => HOST/64/libnvidia-ml.so.1
	libnvidia-gone.so.1 (libc6,x86-64) => HOST/64/libnvidia-gone.so.1
	libcudart.so.12 (libc6,x86-64) => HOST/64/libcudart.so.12
	libcuda.so.1 (libc6,x86-64) => HOST/64/libcuda.so.1
	libcuda.so.1 (libc6) => HOST/32/libcuda.so.1
`, "HOST", host))
	if want := []Mount{{host + "/64/libnvidia-ml.so.1", gpuDir + "/libnvidia-ml.so.1", true}, {host + "/64/libcuda.so.1", gpuDir + "/libcuda.so.1", true}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDigestIsAskedForWithAToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch given := r.Header.Get("Authorization"); {
		case r.URL.Path == "/token" && given == "Basic bG9naW4=" && r.FormValue("scope") == "repository:lab/x:pull":
			_, _ = w.Write([]byte(`{"token":"granted"}`))
		case r.URL.Path == "/v2/lab/x/manifests/1" && given == "Bearer granted":
			w.Header().Set("Docker-Content-Digest", "sha256:01")
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	reference, _ := events.ParseImageReference(server.Listener.Addr().String() + "/lab/x:1")
	for login, want := range map[string]string{"bG9naW4=": "sha256:01", "": ""} {
		if got := AskDigest(t.Context(), new(account.Account), reference, login); got != want {
			t.Errorf("with the login %q, the digest is %q", login, got)
		}
	}
}

func TestFileThatIsNoImageIsRefused(t *testing.T) {
	header := strings.Repeat(" ", 32) + "SIF_MAGIC\x00" + strings.Repeat("\x00", 46)
	dir := tree(t, "empty", "page: <html>", "short: "+header+strings.Repeat("\x7f", 16), "bare: "+header+strings.Repeat("\x00", 16))
	for name, want := range map[string]string{"empty": "neither", "page": "neither", "short": "cut short", "bare": "no filesystem"} {
		if _, err := filesystemIn(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
