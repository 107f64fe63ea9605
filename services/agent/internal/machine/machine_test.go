package machine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestGPUsKeepToThoseVisible(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	if got := GPUs(t.Context()); len(got) > 0 {
		t.Errorf("without a driver: %q", got)
	}
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\necho GPU-aa\necho GPU-bb\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for visible, want := range map[string]string{"": "", "-1": "", "1": "1", "1, 0": "1 0", "0,-1,1": "0", "GPU-bb": "GPU-bb"} {
		t.Setenv("CUDA_VISIBLE_DEVICES", visible)
		if got := strings.Join(GPUs(t.Context()), " "); got != want {
			t.Errorf("with %q: %q, want %q", visible, got, want)
		}
	}
}

func TestIdleTimeIsThatOfTheLatestInput(t *testing.T) {
	dir := t.TempDir()
	for name, ago := range map[string]time.Duration{"tty1": 3 * time.Hour, "tty2": 2 * time.Hour} {
		path := filepath.Join(dir, name)
		if os.WriteFile(path, nil, 0o600) != nil || os.Chtimes(path, time.Now().Add(-ago), time.Now()) != nil {
			t.Fatal("cannot make", path)
		}
	}
	if got := idleTime(24*time.Hour, dir+"/tty*").Round(time.Hour); got != 2*time.Hour {
		t.Errorf("idle for %v", got)
	}
}
