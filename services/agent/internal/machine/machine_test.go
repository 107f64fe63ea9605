package machine

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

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
