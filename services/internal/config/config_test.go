package config

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

func testOptions(environ ...string) Options {
	return Options{Hostname: "node07.example.org", CPUs: 8, Memory: 16000, Environ: append([]string{}, environ...)}
}

// loadFiles writes files into a new working directory, and loads the one called condor_config.
func loadFiles(t *testing.T, files map[string]string, environ ...string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load("condor_config", testOptions(environ...))
}

func mustLoad(t *testing.T, text string, environ ...string) *Config {
	t.Helper()
	c, err := loadFiles(t, map[string]string{"condor_config": text}, environ...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantValues(t *testing.T, c *Config, values map[string]string) {
	t.Helper()
	for name, want := range values {
		if got, defined, err := c.Get(name); got != want || !defined || err != nil {
			t.Errorf("%s = %q, %v, %v; want %q", name, got, defined, err, want)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v\nwant %s", err, want)
	}
}

func TestConformance(t *testing.T) {
	data, err := os.ReadFile(need.Shared(t, "conformance/config.jsonl"))
	if err != nil || len(data) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for line := range bytes.Lines(data) {
		var tc struct {
			Name          string
			Files, Values map[string]string
		}
		if err := json.Unmarshal(line, &tc); err != nil {
			t.Fatal(err)
		}
		t.Run(tc.Name, func(t *testing.T) {
			c, err := loadFiles(t, tc.Files)
			if err != nil {
				t.Fatal(err)
			}
			wantValues(t, c, tc.Values)
		})
	}
}

func TestGet(t *testing.T) {
	c := mustLoad(t, `
[Old Heading]
FILE = a
STARTD.FILE = $(FILE)b
startd.FILE = $(FILE)c
MASTER.FILE = m
PATH = dir/$(FILE)
if $(IsStartd)
  WHO = agent $(SUBSYSTEM)
else
  WHO = other
endif
FACTS = $(HOSTNAME) $(FULL_HOSTNAME) $(DETECTED_CORES) $(NUM_CPUS) $(MEMORY) $INT(StartIdleTime)
START : Owner == "alice"
START = $(START) && true
FROM_ENV = file
HOME_DIR = $ENV(HOME)
`, "_condor_from_env=$(FROM_ENV) and env", "HOME=/home/bob")
	wantValues(t, c, map[string]string{
		"PATH": "dir/a", "STARTD.PATH": "dir/abc", "Master.Path": "dir/m", "SCHEDD.FILE": "a",
		"WHO": "other", "STARTD.WHO": "agent STARTD",
		"FACTS":    "node07 node07.example.org 8 8 16000 900",
		"START":    `Owner == "alice" && true`,
		"FROM_ENV": "file and env", "HOME_DIR": "/home/bob", "CLAIM_WORKLIFE": "1200",
	})
	if _, defined, err := c.Get("NOPE"); defined || err != nil {
		t.Errorf("NOPE: defined %v, error %v", defined, err)
	}
}

func TestAConfigIsASnapshot(t *testing.T) {
	c := mustLoad(t, "A = 1")
	if err := os.Remove("condor_config"); err != nil {
		t.Fatal(err)
	}
	wantValues(t, c, map[string]string{"A": "1", "MASTER.A": "1"})
}

func TestTheManualsExamplesWork(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(need.Checkout(), "docs", "config.md"))
	if err != nil {
		t.Fatal(err)
	}
	m := testMachine()
	m.GPUs = []string{"a", "b"}
	var layouts []string
	for i, example := range strings.Split(string(page), "```") {
		if i%2 == 1 {
			wantSame(t, mustLoad(t, example).Warnings(), nil)
			layouts = append(layouts, layout(mustHost(t, example, m)))
		}
	}
	wantSame(t, layouts, []string{"8/16000/100000p[a b]", "2/4096/33333[a] 2/4096/33333[b] 4/7808/33333p"})
}
