package launcher

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/services/internal/hostapi"
)

// mpirun starts one daemon for each name, and the ranks beneath it. So each node
// has a name, which keeps its ranks in its own claim. No machine is called so:
// mpirun would start ranks for a name that is its own without the launcher.
const (
	nodePrefix = "gang-node"
	// standbyName is the only one in the host file of every node but 0.
	standbyName = "gang-standby"
)

// hostFile has a line for each CPU, which is the one form that all MPIs read.
func hostFile(task *hostapi.Task) []byte {
	var text strings.Builder
	for i, node := range task.Gang {
		name := standbyName
		if task.Node == 0 {
			name = nodePrefix + strconv.Itoa(i)
		}
		text.WriteString(strings.Repeat(name+"\n", max(node.CPUs, 1)))
	}
	return []byte(text.String())
}

// Resolve returns the number of the node that a name stands for. A host's name stands for its first node.
func Resolve(gang []hostapi.Node, name string) (int, error) {
	if digits, ok := strings.CutPrefix(name, nodePrefix); ok {
		if i, err := strconv.Atoi(digits); err == nil && i >= 0 && i < len(gang) {
			return i, nil
		}
	}
	if i := slices.IndexFunc(gang, func(n hostapi.Node) bool { return strings.EqualFold(string(n.Host), name) }); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%q is not in this job's gang, whose nodes are %s0 to %[2]s%d", name, nodePrefix, len(gang)-1)
}
