package launcher

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Open MPI 5 starts its ranks through PRRTE, which knows a node only by the
// hostname that its daemon reports. Ranks under two daemons of one name wait for each other for ever.

// daemonName returns the hostname that a command needs, or "" if the machine's serves.
func (n *Node) daemonName(line []byte) string {
	task := n.place.Task
	machine := func(node hostapi.Node) string { return cmp.Or(node.Machine, string(node.Host)) }
	own := machine(task.Gang[task.Node])
	if !bytes.Contains(line, []byte(" --prtemca ")) || !slices.ContainsFunc(task.Gang[:task.Node], func(other hostapi.Node) bool { return machine(other) == own }) {
		return ""
	}
	const longest = 50 // of the 64 bytes that a hostname may have
	short, _, _ := strings.Cut(own, ".")
	return short[:min(len(short), longest)] + "-node" + strconv.Itoa(task.Node)
}

// rename gives a command a hostname of its own. An agent that may not make a
// UTS namespace has the command make one, within a user namespace.
func rename(command *supervisor.Command, name string) {
	if supervisor.SetsHostnames() {
		command.Hostname = name
		return
	}
	const script = `own='unshare --user --map-current-user --keep-caps --uts'
$own hostname "$0" || {
	echo "roost: Open MPI 5 needs a hostname for each node, and $ROOST_HOST allows no user namespace for that; run its agent as root, or ask for one node with more CPUs" >&2
	exit 255
}
exec $own sh -c 'hostname "$0" && exec setpriv --inh-caps=-all sh -c "$1"' "$0" "$1"`
	command.Args = []string{"sh", "-c", script, name, command.Args[len(command.Args)-1]}
}

// rankOption has the launcher start one rank, on the node that its number belongs to.
const rankOption = "--rank"

// offlineVariables are for a machine whose only interface is loopback, which PRRTE's daemons
// refuse to use. There mpirun starts every rank itself, through the launcher.
func (n *Node) offlineVariables() (map[string]string, error) {
	if len(localNetworks()) > 0 {
		return nil, nil
	}
	if n.place.Task.Node > 0 {
		// PRRTE 3.0 crashes on the name that makes mpirun stand by, unless the machine has an alias. This gives it one.
		name, err := os.Hostname()
		return map[string]string{"PRTE_MCA_prte_strip_prefix": name[:min(1, len(name))]}, err
	}
	path, cpus := n.hostFile()+".local", bytes.Count(hostFile(n.place.Task), []byte("\n"))
	return map[string]string{"PRTE_MCA_prte_default_hostfile": path, "PRTE_MCA_odls_base_exec_agent": n.place.Program + " " + rankOption},
		n.writeFile(path, fmt.Appendf(nil, "localhost slots=%d\n", cpus))
}

// rankCommand returns the node for this rank, and its command there. On node 0 it becomes the rank.
func rankCommand(args []string) ([]string, error) {
	hosts, err := os.ReadFile(os.Getenv("ROOST_HOSTFILE"))
	rank, unknown := strconv.ParseUint(os.Getenv("PMIX_RANK"), 10, 31)
	dir, lost := os.Getwd()
	nodes := strings.Fields(string(hosts))
	if err = errors.Join(err, unknown, lost); err != nil || len(nodes) == 0 {
		return nil, fmt.Errorf("%s is for mpirun to use: %w", rankOption, err)
	}
	node := nodes[int(rank)%len(nodes)]
	if node == nodes[0] {
		return nil, syscall.Exec("/bin/sh", append([]string{"sh", "-c", `exec "$@"`, "sh"}, args...), os.Environ())
	}
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	command := []string{node, "cd", quote(dir), "&& exec"}
	for _, word := range args {
		command = append(command, quote(word))
	}
	return command, nil
}
