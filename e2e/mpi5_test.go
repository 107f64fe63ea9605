package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

func TestOpenMPI5(t *testing.T) {
	t.Parallel()
	tree, _ := need.Debian(t)
	if !inOwnNamespaces(t) {
		return
	}
	sh := func(script string, args ...string) {
		t.Helper()
		if out, err := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	// The library of version 5 serves a program that was built for version 4.
	p := pool.Serve(t)
	program := filepath.Join(p.Dir, "allreduce")
	sh(`"$1" -o "$2" testdata/allreduce.c`, need.Program(t, "mpicc.openmpi"), program)
	sh(`tree=$1; shift; for dir; do mkdir -p "$tree$dir"; mount --rbind "$dir" "$tree$dir"; done`,
		tree, "/proc", "/sys", "/dev", filepath.Dir(pool.Binary()), os.TempDir())
	host := func(name events.HostName) {
		p.Binary = pool.WriteFile(t, p.Dir, string(name), fmt.Sprintf(
			"#!/bin/sh\nexec unshare --uts sh -c 'hostname %s; exec chroot %s \"$@\"' sh %s \"$@\"", name, tree, pool.Binary()))
		p.Agent(name, "--cpus=4", "--memory=4096")
	}
	sum := func(nodes int) {
		t.Helper()
		spec := gangOf(nodes, 2, api.JobSpec{Executable: "/usr/bin/mpirun", Arguments: []string{program}, RequestMemory: 512})
		checkSum(t, p, p.Submit(spec), 2, agentUID(t, p))
	}

	host("ash")
	if version := p.MustRun("run", "mpirun", "--version"); !strings.Contains(version, "(Open MPI) 5.") {
		t.Fatalf("the host has %s", version)
	}
	sum(2) // with no network
	sh("ip link add one type veth peer two; ip address add 10.9.0.1/24 dev one; ip link set one up; ip link set two up")
	host("birch")
	sum(4) // two nodes on each host
}
