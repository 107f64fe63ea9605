package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestContainerSettings(t *testing.T) {
	for text, want := range map[string]string{
		"": "{ 51200 []}",
		"container_runtime = Podman\r\nCONTAINER_CACHE_MB = 9": "{podman 9 []}",
		"CONTAINER_MOUNTS = /data/, /ref:ro /a:/b:rw":          "[{/data /data false} {/ref /ref true} {/a /b false}]",
		"CONTAINER_RUNTIME = docker":                           "use apptainer, podman",
		"CONTAINER_MOUNTS = data":                              `"data" is not PATH`,
		"CONTAINER_MOUNTS = /a:/b:z":                           `"/a:/b:z" is not PATH`,
		"CONTAINER_MOUNTS = /a /b:/a":                          "/a is mounted twice",
	} {
		path := filepath.Join(t.TempDir(), "roost.config")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var host Host
		c, err := Load(path, Options{})
		if err == nil {
			host, err = c.Host(Machine{Hostname: "a", CPUs: 1, Memory: 1024})
		}
		if got := fmt.Sprint(host.Containers, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
