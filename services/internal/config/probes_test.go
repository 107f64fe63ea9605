package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestProbes(t *testing.T) {
	dir := t.TempDir()
	read := func(text string) ([]Probe, error) {
		path := filepath.Join(dir, "config")
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, " / ", "\r\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(path, Options{Environ: []string{}})
		if err != nil {
			return nil, err
		}
		host, err := c.Host(Machine{})
		if err == nil && len(c.Warnings()) > 0 {
			t.Errorf("%s: %q", text, c.Warnings())
		}
		return host.Probes, err
	}
	const listed = "startd_cron_joblist = Disk / STARTD_CRON_disk_EXECUTABLE = check / "
	for text, want := range map[string]Probe{
		listed + `STARTD_CRON_DISK_PERIOD = 5M / STARTD_CRON_DISK_ARGS = "-p '/a b'" / STARTD_CRON_DISK_ENV = A=1; B=2 / STARTD_CRON_DISK_SLOTS = 1, 3`: {
			Name: "Disk", Executable: dir + "/check", Mode: Periodic, Period: 5 * time.Minute, Args: []string{"-p", "/a b"}, Env: []string{"A=1", "B=2"}, Slots: []int{1, 3},
		},
		"use FEATURE : StartdCronPeriodic(a, 90s, /bin/p, -v)":  {Name: "a", Executable: "/bin/p", Mode: Periodic, Period: 90 * time.Second, Args: []string{"-v"}},
		"use FEATURE : OneShotCronHook(STARTD_CRON, b, /bin/p)": {Name: "b", Executable: "/bin/p", Mode: OneShot, Rerun: true},
	} {
		if got, err := read(text); err != nil || !reflect.DeepEqual(got, []Probe{want}) {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"STARTD_CRON_JOBLIST = x": "config:1: STARTD_CRON_JOBLIST: it lists x, and STARTD_CRON_x_EXECUTABLE is not set",
		listed:                    "STARTD_CRON_Disk_PERIOD is not above 0",
		listed + "STARTD_CRON_DISK_PERIOD = often":    `config:3: STARTD_CRON_DISK_PERIOD: "often" is not a time`,
		listed + "STARTD_CRON_DISK_MODE = OnDemand":   `config:3: STARTD_CRON_DISK_MODE: "OnDemand" is not Periodic`,
		"use FEATURE : StartdCronPeriodic(a, /bin/p)": "it needs a name, a period and a program",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
