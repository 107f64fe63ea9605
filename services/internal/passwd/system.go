package passwd

import (
	"os"
	"strconv"

	"github.com/roost-sched/roost/internal/lazy"
)

var uidMinLine = lazy.Regexp(`(?m)^\s*UID_MIN\s+(\d+)\s*$`)

// System reports whether an account is root's or a service's, and no person's.
func (a Account) System() bool {
	const (
		usualFirstPerson = 1000
		// These have systemd's dynamic users, and nobody.
		firstDynamic, lastReserved = 61184, 65535
	)
	firstPerson := uint64(usualFirstPerson)
	definitions, _ := os.ReadFile("/etc/login.defs") // A host may have none.
	if match := uidMinLine().FindSubmatch(definitions); match != nil {
		firstPerson, _ = strconv.ParseUint(string(match[1]), 10, 32)
	}
	return a.UID == 0 || uint64(a.UID) < firstPerson || a.UID >= firstDynamic && a.UID <= lastReserved
}
