package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// standIn takes the place of the driver's program, which needs the hardware.
func standIn(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	err := errors.Join(os.Unsetenv("CUDA_VISIBLE_DEVICES"), os.WriteFile(filepath.Join(dir, probeProgram), []byte("#!/bin/sh\n"+script), 0o700))
	if err != nil {
		t.Fatal(err)
	}
}

func TestGPUsKeepToThoseVisible(t *testing.T) {
	standIn(t, "echo GPU-aa; echo GPU-bb")
	for visible, want := range map[string]string{"": "", "-1": "", "1": "1", "1, 0": "1 0", "0,-1,1": "0", "GPU-bb": "GPU-bb"} {
		t.Setenv("CUDA_VISIBLE_DEVICES", visible)
		if got, err := (&GPUProbe{Patience: time.Minute}).Find(t.Context()); strings.Join(got, " ") != want || err != nil {
			t.Errorf("with %q: %q, %v, want %q", visible, got, err, want)
		}
	}
}

func TestFailedProbeSaysWhy(t *testing.T) {
	for _, test := range []struct{ script, found, fault string }{
		{"echo 'Driver/library version mismatch'; exit 18", "", "nvidia-smi: Driver/library version mismatch"},
		{"exit 9", "", "nvidia-smi: exit status 9"},
		{"echo GPU-aa; echo 'GPU is lost' >&2", "GPU-aa", "nvidia-smi: GPU is lost"},
	} {
		standIn(t, test.script)
		if got, err := (&GPUProbe{Patience: time.Minute}).Find(t.Context()); strings.Join(got, " ") != test.found || fmt.Sprint(err) != test.fault {
			t.Errorf("%s: %q, %v", test.script, got, err)
		}
	}
}

func TestProbeThatHangsIsBounded(t *testing.T) {
	standIn(t, "/bin/sleep 600")
	if got, err := (&GPUProbe{Patience: 50 * time.Millisecond}).Find(t.Context()); got != nil || fmt.Sprint(err) != "nvidia-smi did not answer within 50ms" {
		t.Errorf("%q, %v", got, err)
	}
}
