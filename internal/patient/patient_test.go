package patient

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallIsLeftBehindOnlyIfItOutlastsItsContext(t *testing.T) {
	for name, c := range map[string]struct {
		takes, stopAfter time.Duration
		want             error
	}{
		"slow":                    {time.Hour, 2 * time.Hour, nil},
		"nearly done at the stop": {time.Second, 0, nil},
		"hung at the stop":        {10 * time.Second, 0, ErrNoAnswer},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.stopAfter)
			defer cancel()
			ended := make(chan struct{})
			got, err := Call(ctx, func() (bool, error) {
				defer close(ended)
				time.Sleep(c.takes)
				return true, nil
			})
			if <-ended; !errors.Is(err, c.want) || got != (c.want == nil) {
				t.Errorf("%s: got %v and %v", name, got, err)
			}
		})
	}
}

func TestAFileThatHangsIsNamedAndReadOnceItAnswers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ReadFile(stopped, path); !errors.Is(err, ErrNoAnswer) || !strings.Contains(err.Error(), path) {
		t.Errorf("while it hangs: %v", err)
	}
	answering, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	_, err = answering.WriteString("secret")
	if err := errors.Join(err, os.Remove(path), os.WriteFile(path, []byte("secret"), 0o600), answering.Close()); err != nil {
		t.Fatal(err)
	}
	if content, err := ReadFile(t.Context(), path); err != nil || string(content) != "secret" {
		t.Errorf("afterwards: %q, %v", content, err)
	}
}
