package launcher

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// mpiVariables make mpirun use the launcher and the host file.
func mpiVariables(program, hosts string, root bool) map[string]string {
	// Open MPI's daemons look for the launcher too, at node 0's path, and give up
	// unless they find an alternative. Without tree spawn they never run it.
	agents := program + " : false"
	variables := map[string]string{
		"ROOST_RSH": program, "ROOST_HOSTFILE": hosts,

		// Open MPI up to 4. A name on one line alone would get a rank for each of the machine's cores.
		"OMPI_MCA_plm_rsh_agent": agents, "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
		"OMPI_MCA_orte_default_hostfile": hosts, "OMPI_MCA_orte_set_default_slots": "1",
		"OMPI_MCA_if_base_do_not_resolve": "1",
		// Ranks inherit their claim's cores, where it has any. Every daemon would bind to the machine's first.
		"OMPI_MCA_hwloc_base_binding_policy": "none",
		// For an account without a login shell, mpirun warns unless this names one.
		"SHELL": "/bin/sh",

		// Open MPI from 5 on.
		"PRTE_MCA_plm_ssh_agent": agents, "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
		"PRTE_MCA_prte_default_hostfile": hosts, "PRTE_MCA_prte_set_default_slots": "1",
		"PRTE_MCA_prte_do_not_resolve":          "1",
		"PRTE_MCA_hwloc_default_binding_policy": "none",

		// MPICH. It would give every rank node 0's GPUs and scratch directory, and the host file's names as addresses.
		"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": program, "HYDRA_HOST_FILE": hosts,
		"HYDRA_ENV": "none", "HYDRA_HOSTNAME_PROPAGATION": "0",
	}
	if root {
		variables["OMPI_ALLOW_RUN_AS_ROOT"], variables["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1", "1"
	}
	return variables
}

func byName(env []string) map[string]string {
	entries := make(map[string]string, len(env))
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		entries[name] = entry
	}
	return entries
}

// changes returns what a job has done to the environment that it began with. The
// rest stays behind, since each node has its own number, GPUs and directories.
func changes(began []string, now [][]byte) [][]byte {
	left := byName(began)
	var changed [][]byte
	for _, entry := range now {
		name, _, _ := bytes.Cut(entry, []byte("="))
		if left[string(name)] != string(entry) {
			changed = append(changed, entry)
		}
		delete(left, string(name))
	}
	for name := range left {
		changed = append(changed, []byte(name))
	}
	return changed
}

// amend applies [changes] to an environment.
func amend(env []string, changed [][]byte) []string {
	entries := byName(env)
	for _, entry := range changed {
		if name, _, set := strings.Cut(string(entry), "="); set {
			entries[name] = string(entry)
		} else {
			delete(entries, name)
		}
	}
	return slices.Sorted(maps.Values(entries))
}
