package passwd

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// checkSources fails if a directory that the host uses for a database, passwd or
// group, is out of reach. The C library passes over such a source in silence, so
// that "no such user" and a short list of groups prove nothing by themselves.
func checkSources(ctx context.Context, database string) error {
	settings, _ := os.ReadFile("/etc/nsswitch.conf") // Without it there are only the files.
	_, withoutSSSD := os.Stat("/etc/sssd/sssd.conf")
	for _, source := range directories(string(settings), database, withoutSSSD == nil) {
		// The files have root, and are asked only if the source has answered.
		order := fmt.Sprintf("%s:%s [UNAVAIL=return TRYAGAIN=return] files", database, source)
		if err := exec.CommandContext(ctx, "getent", "-s", order, database, "root").Run(); err != nil {
			return fmt.Errorf("the name service %s, which /etc/nsswitch.conf lists for %s, does not answer", source, database)
		}
	}
	return nil
}

// directories returns a database's sources that are on the network. Some
// distributions list sss whether it is set up or not.
func directories(nsswitch, database string, hasSSSD bool) (sources []string) {
	for line := range strings.Lines(nsswitch) {
		line, _, _ = strings.Cut(line, "#")
		if name, list, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == database {
			sources = slices.DeleteFunc(strings.Fields(list), func(source string) bool {
				return !slices.Contains([]string{"ldap", "nis", "winbind"}, source) && (source != "sss" || !hasSSSD)
			})
		}
	}
	return sources
}
