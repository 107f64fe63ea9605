package launcher

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/roost-sched/roost/events"
)

const sharedMemory = "/dev/shm"

// segmentVariables say where Open MPI's ranks keep the memory that they share. It
// names the files by host and local rank, which two nodes on a host have in common.
func segmentVariables(dir string) []string {
	return []string{"OMPI_MCA_btl_vader_backing_directory=" + dir, "OMPI_MCA_btl_sm_backing_directory=" + dir}
}

func segmentPrefix(agent events.AgentID) string {
	return fmt.Sprintf("roost-gang-%.6x-", sha256.Sum256([]byte(agent)))
}

// segmentDir is the node's own, and in memory where the host allows.
func (n *Node) segmentDir() string {
	if n.traces.Segments == "" {
		n.traces.Segments = n.place.Scratch
		if dir, err := os.MkdirTemp(sharedMemory, segmentPrefix(n.place.Agent)); err == nil {
			if n.traces.Litter = append(n.traces.Litter, dir); n.place.Account.Give(dir) == nil {
				n.traces.Segments = dir
			}
		}
	}
	return n.traces.Segments
}
