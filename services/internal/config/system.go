package config

import (
	"cmp"
	"maps"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

// systemMacros are the predefined macros that [Options] has no say in. One whose fact cannot be had stays undefined.
func systemMacros(configDir string) map[string]string {
	arch := strings.NewReplacer("amd64", "X86_64", "arm64", "aarch64", "386", "INTEL").Replace(runtime.GOARCH)
	macros := map[string]string{"ARCH": arch, "UNAME_ARCH": strings.ToLower(arch), "CONDOR_VERSION": macro.Version}
	if root, err := filepath.Abs(configDir); err == nil {
		macros["CONFIG_ROOT"] = root
	}
	if account, err := user.Current(); err == nil {
		macros["USERNAME"] = account.Username
	}
	if release, err := os.ReadFile("/etc/os-release"); err == nil {
		maps.Copy(macros, distributionMacros(string(release)))
	}
	addresses, _ := net.InterfaceAddrs()
	macros["IP_ADDRESS"] = "127.0.0.1"
	for _, address := range slices.Backward(addresses) {
		if a, ok := address.(*net.IPNet); ok && a.IP.IsGlobalUnicast() && a.IP.To4() != nil {
			macros["IP_ADDRESS"] = a.IP.String()
		}
	}
	return macros
}

var releaseField = lazy.Regexp(`(?m)^(NAME|VERSION_ID)="?(\w+)`)

// distributionMacros reads the text of /etc/os-release.
func distributionMacros(release string) map[string]string {
	fields := map[string]string{}
	for _, match := range releaseField().FindAllStringSubmatch(release, -1) {
		fields[match[1]] = match[2]
	}
	name, major := cmp.Or(fields["NAME"], "LINUX"), cmp.Or(fields["VERSION_ID"], "0")
	if name == "Red" {
		name = "RedHat"
	}
	return map[string]string{"OPSYSNAME": name, "OPSYSSHORTNAME": name, "OPSYSMAJORVER": major, "OPSYSANDVER": name + major}
}
