package routing

import (
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// memoryLimit returns the most memory that this process can have: the least of
// the machine's, its cgroups', its resource limits and GOMEMLIMIT.
func memoryLimit() int64 {
	least := uint64(debug.SetMemoryLimit(-1))
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) == nil {
		least = min(least, machine.Totalram*uint64(machine.Unit))
	}
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		if limit := new(unix.Rlimit); unix.Getrlimit(resource, limit) == nil {
			least = min(least, limit.Cur)
		}
	}
	self, _ := procfs.Self()
	groups, _ := self.Cgroups() // Without /proc there are none to find.
	for _, group := range groups {
		for dir := group.Path; ; dir = path.Dir(dir) {
			least = min(least, limitIn(path.Join("/sys/fs/cgroup", dir, "memory.max")),
				limitIn(path.Join("/sys/fs/cgroup/memory", dir, "memory.limit_in_bytes")))
			if dir == path.Dir(dir) {
				break
			}
		}
	}
	return int64(least)
}

func limitIn(file string) uint64 {
	text, _ := os.ReadFile(file)
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return limit
	}
	return math.MaxUint64
}
