package config

import (
	"os"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

func TestLocalFilesAndDirectoriesInOrder(t *testing.T) {
	c, err := loadFiles(t, map[string]string{
		"condor_config":  "R = main\nLOCAL_CONFIG_FILE = $(HOSTNAME).local, two\nLOCAL_CONFIG_DIR = d",
		"d/20":           "R = $(R) d20",
		"d/10":           "R = $(R) d10",
		"d/.hidden":      "R = bad",
		"d/#10#":         "R = bad",
		"d/10.dpkg-dist": "R = bad",
		"d/sub/30":       "R = bad",
		"node07.local":   "R = $(R) local\nLOCAL_CONFIG_FILE = $(LOCAL_CONFIG_FILE) three",
		"two":            "R = $(R) two\nLOCAL_CONFIG_DIR = d e",
		"three":          "R = $(R) three",
		"e/10":           "R = $(R) e10",
	})
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, c, map[string]string{"R": "main d10 d20 local two three e10"})
}

func TestExcludePatternMayLookAhead(t *testing.T) {
	c, err := loadFiles(t, map[string]string{
		"condor_config": "LOCAL_CONFIG_DIR = d\nLOCAL_CONFIG_DIR_EXCLUDE_REGEXP = ^(?!.*\\.conf$)",
		"d/a.conf":      "R = good",
		"d/README":      "not a config",
	})
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, c, map[string]string{"R": "good"})
}

func TestRelativePathsStartBesideTheMainFile(t *testing.T) {
	if _, err := loadFiles(t, map[string]string{"condor_config": "", "etc/main": "include : more", "etc/more": "A = 1"}); err != nil {
		t.Fatal(err)
	}
	c, err := Load("etc/main", testOptions())
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, c, map[string]string{"A": "1"})
}

func TestCommandsRunOnce(t *testing.T) {
	need.Program(t, "sh")
	c := mustLoad(t, `include command : sh -c "echo run >> count; echo A = $X"`+"\nLOCAL_CONFIG_FILE = echo B = two words|", "X=1")
	wantValues(t, c, map[string]string{"A": "1", "STARTD.B": "two words"})
	if count, err := os.ReadFile("count"); string(count) != "run\n" {
		t.Errorf("the command left %q, %v", count, err)
	}
}

func TestLoadErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nLOCAL_CONFIG_FILE = nowhere":                             "condor_config:2: cannot include nowhere",
		"LOCAL_CONFIG_FILE = bad":                                   `bad:2: cannot read "oops"`,
		"LOCAL_CONFIG_FILE = deeper":                                "past the limit of 20 levels",
		"LOCAL_CONFIG_DIR = bad":                                    "condor_config:1: LOCAL_CONFIG_DIR: open bad: not a directory",
		"include command : no/program":                              "no/program: no such file",
		"include command : false":                                   "condor_config:1: cannot include false|: exit status 1",
		"include : condor_config":                                   "condor_config:1: includes are nested past the limit of 20 levels",
		"A = $(B)\nB = $(A)":                                        "condor_config:1: A: runaway macro: a loop",
		"STARTD.A = $(B)\nB = $(A)":                                 "a loop",
		"LOCAL_CONFIG_DIR = .\nLOCAL_CONFIG_DIR_EXCLUDE_REGEXP = (": `condor_config:2: LOCAL_CONFIG_DIR_EXCLUDE_REGEXP: "(" is not a regular expression`,
	} {
		_, err := loadFiles(t, map[string]string{"condor_config": text, "bad": "\noops", "deeper": "LOCAL_CONFIG_FILE = ./$(LOCAL_CONFIG_FILE)"})
		wantError(t, err, want)
	}
	_, err := Load("nowhere", testOptions())
	wantError(t, err, "open nowhere: no such file")
	mustLoad(t, "LOCAL_CONFIG_FILE = nowhere\nREQUIRE_LOCAL_CONFIG_FILE = false")
}
