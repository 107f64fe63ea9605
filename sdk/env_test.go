package sdk

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func dataDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("ROOST_DATA", dir)
	for _, name := range []string{"ROOST_URL", "ROOST_TOKEN", "ROOST_CA"} {
		t.Setenv(name, "")
	}
	return dir
}

func TestAdminTokenGoesOnlyToItsOwnServer(t *testing.T) {
	const own = "https://127.0.0.1:1"
	dataDir(t, map[string]string{"url": own + "\n", "admin.token": "admin\n", "ca.pem": "", "roost.sock": ""})
	for _, c := range []struct{ url, token, wantURL, wantToken string }{
		{"", "", own, "admin"},
		{own + "/", "", own + "/", "admin"},
		{"", "mine", own, "mine"},
		{"https://127.0.0.1:2", "", "https://127.0.0.1:2", ""},
		{own + ",https://127.0.0.1:2", "", own + ",https://127.0.0.1:2", ""},
	} {
		t.Setenv("ROOST_URL", c.url)
		t.Setenv("ROOST_TOKEN", c.token)
		got, err := Config{}.WithEnv()
		if err != nil || strings.Join(got.URLs, ",") != c.wantURL || got.Token != c.wantToken || (got.CAFile != "") != (c.wantToken != "") {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestUserWithoutATokenTakesTheSocket(t *testing.T) {
	dir := dataDir(t, map[string]string{"url": "http://127.0.0.1:1", "roost.sock": ""})
	if got, err := (Config{}).WithEnv(); err != nil || got.URLs[0] != "unix://"+dir+"/roost.sock" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoPool(t *testing.T) {
	dir := dataDir(t, nil)
	if _, err := FromEnv(); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}
