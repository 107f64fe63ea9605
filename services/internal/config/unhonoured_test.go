package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

func TestSettingsWhoseAbsenceMattersAreRefusedByTheirReader(t *testing.T) {
	for text, want := range map[string][2]string{
		"A = 1\nuser_job_wrapper = /bin/wrap":    {"condor_config:2: user_job_wrapper: not supported", ""},
		"STARTER.MOUNT_UNDER_SCRATCH = /tmp":     {"STARTER.MOUNT_UNDER_SCRATCH: not supported", ""},
		"DISABLE_SETUID = true":                  {"DISABLE_SETUID: not supported", ""},
		"LIMIT_DIRECTORY_ACCESS = /home":         {"", "LIMIT_DIRECTORY_ACCESS: not supported"},
		"ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY = T": {"", "list them in ALLOW_WRITE"},
		"SLOT12_USER = slot12":                   {"their owners' rights", ""},
		"START_LOCAL_UNIVERSE = Owner == \"a\"":  {"", "START_LOCAL_UNIVERSE: not supported"},
		"DAGMAN_MAX_POST_SCRIPTS = 1":            {"", "-maxpost"},
		"APPEND_REQ_VANILLA = HasScratch":        {"", "condor_config:1: APPEND_REQ_VANILLA: not supported"},
		"On = true\nSYSTEM_ON_EXIT_HOLD = $(On)": {"", "condor_config:2: SYSTEM_ON_EXIT_HOLD"},
		"USER_JOB_WRAPPER = a\nUSER_JOB_WRAPPER =\nUSE_PID_NAMESPACES = False\nDEFAULT_UNIVERSE = Vanilla\nMOUNT_UNDER_SCRATCH = \"\"": {},
	} {
		c := mustLoad(t, text)
		_, ofHost := c.Host(testMachine())
		_, ofPool := c.Pool()
		for i, err := range []error{ofHost, ofPool} {
			if want[i] != "" {
				wantError(t, err, want[i])
			} else if err != nil {
				t.Errorf("%q: %v", text, errors.Join(ofHost, ofPool))
			}
		}
	}
}

func TestManualListsEveryRefusedSetting(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(need.Checkout(), "docs", "config.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range slices.Concat(unhonouredOnHosts(), unhonouredInPools()) {
		for name := range strings.FieldsSeq(s.names) {
			if !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("the manual does not list %s", name)
			}
		}
	}
}
