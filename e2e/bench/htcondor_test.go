package bench

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// htcondor is a [peer]. Its commands run as an ordinary user, since it takes no job from root.
type htcondor struct {
	commands
	admin commands
}

func account(b *testing.B, name string) *syscall.Credential {
	b.Helper()
	found := pool.Must(user.Lookup(name)).Or(b)
	id := func(text string) uint32 { return uint32(pool.Must(strconv.Atoi(text)).Or(b)) }
	return &syscall.Credential{Uid: id(found.Uid), Gid: id(found.Gid)}
}

func startHTCondor(b *testing.B, how tuning) *htcondor {
	b.Helper()
	local, owner := pool.Dir(b), account(b, "condor")
	pool.Must(0, os.Chmod(local, 0o755)).Or(b)
	settings := []string{
		// What one private host needs. No job gets a cgroup, and no benchmark of its own competes.
		"RELEASE_DIR = /usr", "LIBEXEC = /usr/libexec/condor", "LOCAL_DIR = " + local, "MAIL = /bin/true",
		"DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD", "CONDOR_HOST = 127.0.0.1", "NETWORK_INTERFACE = 127.0.0.1",
		"SEC_DEFAULT_AUTHENTICATION_METHODS = FS", "BASE_CGROUP =", "MOUNT_UNDER_SCRATCH =", "RUNBENCHMARKS = False",
		fmt.Sprint("NUM_CPUS = ", slots), "MEMORY = 16384",
		`DedicatedScheduler = "DedicatedScheduler@node1"`, "STARTD_ATTRS = DedicatedScheduler",
	}
	for _, level := range []string{"READ", "WRITE", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR"} {
		settings = append(settings, "ALLOW_"+level+" = *")
	}
	for _, name := range []string{"LOG", "SPOOL", "EXECUTE", "LOCK", "RUN"} {
		dir := filepath.Join(local, name)
		pool.Must(0, errors.Join(os.Mkdir(dir, 0o755), os.Chown(dir, int(owner.Uid), int(owner.Gid)))).Or(b)
		settings = append(settings, name+" = "+dir)
	}
	if how == tuned {
		// Short intervals, slots that need no carving, and no claim kept after a gang.
		settings = append(settings, "use FEATURE : StaticSlots", "UNUSED_CLAIM_TIMEOUT = 1",
			"NEGOTIATOR_INTERVAL = 1", "NEGOTIATOR_MIN_INTERVAL = 1", "NEGOTIATOR_CYCLE_DELAY = 1",
			"SCHEDD_INTERVAL = 5", "SCHEDD_MIN_INTERVAL = 1", "UPDATE_INTERVAL = 5")
	}
	admin := commands{b: b, dir: pool.Dir(b), env: "CONDOR_CONFIG=" + pool.WriteFile(b, local, "config", strings.Join(settings, "\n")+"\n")}
	h := &htcondor{admin, admin}
	h.user = account(b, "daemon")
	admin.daemon("condor_master", "-f")
	return h
}

// submit queues jobs that use their files in place.
func (h *htcondor) submit(jobs int, lines ...string) {
	cmd := h.command("condor_submit")
	cmd.Stdin = strings.NewReader(strings.Join(append(lines, "should_transfer_files = NO", fmt.Sprintln("queue", jobs)), "\n"))
	succeed(cmd)
}

func (h *htcondor) runTrue(jobs int) {
	log := filepath.Join(h.dir, "true.log")
	h.submit(jobs, "executable = /bin/true", "log = "+log)
	await(h.b, "HTCondor's jobs", func() bool { return count(log, loggedSuccess) == jobs })
}

func (h *htcondor) runSweep(work sweep) {
	h.run("condor_submit", work.submitFile())
	await(h.b, "HTCondor's jobs", work.logged)
}

func (h *htcondor) stamp(path string) {
	h.submit(1, "executable = /bin/date", "arguments = +%s%N", "output = "+path)
}

func (h *htcondor) gang(end string, runs time.Duration) {
	// Node 0 ends last, so its time is the gang's.
	node := pool.WriteFile(h.b, h.dir, "node", "#!/bin/sh\n[ $1 = 0 ] || exec sleep 1\ndate +%s%N >$2.up; sleep $3; exec date +%s%N >$2\n")
	h.submit(1, "universe = parallel", fmt.Sprint("machine_count = ", slots), "executable = "+node,
		fmt.Sprintf("arguments = $(Node) %s %.2f", end, runs.Seconds()))
}

// unlike describes the job of a number, which may be a macro, as [unlikeSpec] does.
func (h *htcondor) unlike(jobs int, number string) {
	h.submit(jobs, "executable = /bin/true", "number = "+number, "memory = 100 + $(number)",
		"arguments = --sample sample-$INT(number)", "output = out.$INT(number)", "request_memory = $INT(memory)")
}

func (h *htcondor) queueUnlike(n int) { h.unlike(1, fmt.Sprint(n)) }

func (h *htcondor) closeHost() {
	h.admin.run("condor_off", "-daemon", "startd")
	await(h.b, "the slots to go", func() bool { slots, ok := h.ask("condor_status", "-af", "Name"); return ok && slots == "" })
}

func (h *htcondor) idle() bool {
	states, _ := h.ask("condor_status", "-af", "State")
	if states == "" || strings.TrimSpace(strings.ReplaceAll(states, "Unclaimed", "")) != "" {
		return false
	}
	queue, ok := h.ask("condor_q", "-allusers", "-af", "ClusterId")
	return ok && queue == ""
}

func (h *htcondor) queuePID() int {
	return findProcess(h.b, "condor_schedd", func(int) bool { return true })
}
