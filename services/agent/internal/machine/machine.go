// Package machine finds out what the host has, and how busy it is.
package machine

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// FreeDisk returns the room that users have in a directory.
func FreeDisk(dir string) events.Kilobytes {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return 0
	}
	return events.Kilobytes(fs.Bavail * uint64(fs.Bsize) >> 10)
}

// Attributes describes the platform in HTCondor's words.
func Attributes() map[string]events.Expression {
	quote := func(s string) events.Expression { return events.Expression(classad.Quote(s)) }
	arch, ok := map[string]string{"amd64": "X86_64", "arm64": "aarch64", "386": "INTEL"}[runtime.GOARCH]
	if !ok {
		arch = runtime.GOARCH
	}
	attributes := map[string]events.Expression{"OpSys": quote("LINUX"), "Arch": quote(arch)}
	attributes["OpSysLegacy"] = attributes["OpSys"]
	maps.Copy(attributes, hardware())
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		attributes["KernelVersion"] = quote(unix.ByteSliceToString(system.Release[:]))
	}
	platform, version, long := distribution()
	if platform == "" {
		return attributes
	}
	name, ok := map[string]string{"almalinux": "AlmaLinux", "centos": "CentOS", "rhel": "RedHat"}[platform]
	if !ok {
		name = strings.ToUpper(platform[:1]) + platform[1:]
	}
	attributes["OpSysName"], attributes["OpSysShortName"] = quote(name), quote(name)
	attributes["OpSysLongName"] = quote(cmp.Or(long, name))
	var major, minor int
	if n, _ := fmt.Sscanf(version, "%d.%d", &major, &minor); n > 0 {
		attributes["OpSysMajorVer"], attributes["OpSysAndVer"] = number(major), quote(name+strconv.Itoa(major))
		attributes["OpSysVer"] = number(100*major + minor)
	}
	return attributes
}

// distribution reads os-release itself: gopsutil runs lsb_release, which slows the agent's start.
func distribution() (id, version, long string) {
	text, _ := os.ReadFile("/etc/os-release")
	values := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, "=")
		values[name] = strings.Trim(value, "\"'\n")
	}
	return values["ID"], values["VERSION_ID"], values["PRETTY_NAME"]
}

// Activity is what the machine's users are doing.
type Activity struct {
	// Load is the load average over a minute.
	Load float64
	// Keyboard is the time since input on any terminal, and Console on one of the machine's own.
	Keyboard, Console time.Duration
}

// ReadActivity measures it.
func ReadActivity() Activity {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // fails only for a bad address
	console := idleTime(time.Duration(info.Uptime)*time.Second, "/dev/tty[0-9]*", "/dev/console", "/dev/input/mice")
	return Activity{
		Load:     float64(info.Loads[0]) / (1 << unix.SI_LOAD_SHIFT),
		Keyboard: idleTime(console, "/dev/pts/[0-9]*"), Console: console,
	}
}

// idleTime returns the time since any of the devices was read, if that is less than most.
func idleTime(most time.Duration, patterns ...string) time.Duration {
	for _, pattern := range patterns {
		devices, _ := filepath.Glob(pattern)
		for _, device := range devices {
			var stat unix.Stat_t
			if unix.Stat(device, &stat) == nil {
				most = min(most, max(0, time.Since(time.Unix(stat.Atim.Unix()))))
			}
		}
	}
	return most
}
