package launcher

import (
	"os"
	"path/filepath"

	"github.com/roost-sched/roost/events"
)

// Sweep removes what an agent's gangs had outside its scratch root when it was
// killed. The agent must have no jobs.
func Sweep(agent events.AgentID, scratchRoot string) {
	// The patterns are good, and the next start tries again what fails.
	left, _ := filepath.Glob(filepath.Join(sharedMemory, segmentPrefix(agent)+"*"))
	portals, _ := filepath.Glob(Portal{Key: "*"}.dir())
	for _, dir := range portals {
		if checkOwner(dir) == nil && leadsInto(dir, scratchRoot) {
			left = append(left, dir)
		}
	}
	for _, path := range left {
		_ = os.RemoveAll(path)
	}
}

// leadsInto knows both forms of a portal's directory: node 0's link, and another host's directory with a link in it.
func leadsInto(dir, scratchRoot string) bool {
	if target, err := os.Readlink(dir); err == nil {
		return target == scratchRoot
	}
	links, _ := filepath.Glob(dir + "/*")
	if len(links) != 1 {
		return false
	}
	target, err := os.Readlink(links[0])
	return err == nil && filepath.Dir(target) == scratchRoot
}
