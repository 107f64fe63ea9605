package cluster

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// deliverOutputs has each job from now on print to a file, which a host without
// CPUs must write, and finish then looks for.
func (l *load) deliverOutputs() {
	pool.WriteFile(l.t, l.Dir, "desk.config", "FILESYSTEM_DOMAIN = desk\n")
	l.Agent("desk", "--cpus", "0", "--config", fleet.Shared+"/desk.config")
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outputs = map[events.JobID]string{}
}

func (l *load) checkOutputs() {
	for id, name := range l.outputs {
		pool.Eventually(l.t, "the output of "+id.String()+" in "+name, func() bool {
			return slices.Contains(pool.Lines(filepath.Join(l.Dir, name)), id.String())
		})
	}
}

// spoil flips a bit in one of a server's blocks, or cuts it short, and kills the server.
func (l *load) spoil(server *fleet.Host, random *rand.Rand) {
	l.t.Helper()
	fault, began := "damaged "+l.role(server), time.Now()
	server.Pause()
	blocks := pool.Must(filepath.Glob(server.Proc("root" + fleet.Data + "/nats/jetstream/*/*/*/msgs/*.blk"))).Or(l.t)
	blocks = slices.DeleteFunc(blocks, func(path string) bool { return pool.Must(os.Stat(path)).Or(l.t).Size() == 0 })
	path := blocks[random.IntN(len(blocks))]
	content := pool.Must(os.ReadFile(path)).Or(l.t)
	if at := random.IntN(len(content)); random.IntN(2) == 0 {
		content[at] ^= 1 << random.IntN(8)
	} else {
		content = content[:at]
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		l.t.Fatal(err)
	}
	server.Kill()
	l.during(fault, began, server.Start)
}

func (l *load) fillOne(server *fleet.Host) {
	l.t.Helper()
	fault := "filled the disk of " + l.role(server)
	filler := l.fill(server)
	l.during(fault, time.Now(), func() { l.makeRoom(filler) })
}

func (l *load) fillTwo(spared *fleet.Host) {
	l.t.Helper()
	others := l.Others(spared)
	l.t.Logf("filled the disks of all but %s", l.role(spared))
	l.recoverFrom(l.fill(others[0]), l.fill(others[1]))
	l.AwaitReady(l.Servers...)
}

// disturb has the load go on beside another user's jobs that misbehave, and removes those once they have.
func (l *load) disturb(fault string, spec api.JobSpec, hasHappened func(api.Job) bool) {
	l.t.Helper()
	first := pool.Must(l.User("alice").Submit(l.Context(), spec)).Or(l.t).First
	pool.Eventually(l.t, fault, func() bool { return hasHappened(pool.Must(l.Admin.Job(l.Context(), first)).Or(l.t)) })
	l.during(fault, time.Now(), func() { l.Servers[0].MustExec("roost", "rm", fmt.Sprint(first.Cluster)) })
}

func (l *load) crashLoop() {
	l.t.Helper()
	spec := pool.Shell("exit 1")
	spec.Count, spec.OnExitRemove = 3, "ExitCode == 0"
	l.disturb("jobs that fail at once, without end", spec, func(job api.Job) bool { return job.Attempts > 1 })
}

func (l *load) printTooMuch() {
	l.t.Helper()
	spec := pool.Shell(fmt.Sprintf("dd if=/dev/zero bs=1M count=%d", diskMegabytes()+1))
	l.disturb("a job that prints more than the servers hold", spec, func(job api.Job) bool {
		return pool.Must(l.Admin.Why(l.Context(), job.ID)).Or(l.t).Reason == api.Quota || job.State == events.Held
	})
}

// diskMegabytes holds the log of a run of TestRandomFaults.
func diskMegabytes() int { return 64 + *faults/2 }

// crashAgent kills the agent's process alone. finish finds out if that disturbed a job.
func (l *load) crashAgent(host *fleet.Host) {
	l.t.Helper()
	began := time.Now()
	host.CrashAgent()
	l.awaitJobOn(host)
	l.during("killed the agent of "+host.Name, began, l.awaitLongJobs)
}

func (l *load) awaitJobOn(host *fleet.Host) {
	l.t.Helper()
	before := l.seen.now()
	pool.Eventually(l.t, host.Name+" to take jobs again", func() bool {
		return slices.ContainsFunc(l.seen.since(before), func(c life) bool { return c.host == host.Name })
	})
}

func (l *load) hangFilesystem(host *fleet.Host) {
	l.t.Helper()
	defer host.Hang("/dead")()
	spec := api.JobSpec{Executable: "/dead/program", Requirements: events.Expression(fmt.Sprintf("Machine == %q", host.Name))}
	l.disturb("a job on a dead filesystem of "+host.Name, spec, func(job api.Job) bool {
		return strings.Contains(pool.Must(l.Admin.Why(l.Context(), job.ID)).Or(l.t).Summary, "/dead/program")
	})
	l.awaitJobOn(host)
}

// sicken makes a host's scratch read-only. No job may pay for that, and the host must return by itself.
func (l *load) sicken(host *fleet.Host) {
	l.t.Helper()
	heal := host.MakeReadOnly(strings.TrimSpace(host.MustExec("sh", "-c", "echo /var/tmp/roost-scratch-????????????")))
	pool.Eventually(l.t, host.Name+" to be unhealthy", func() bool {
		return pool.Must(l.Admin.Host(l.Context(), events.HostName(host.Name))).Or(l.t).State == api.Unhealthy
	})
	l.during("made the scratch of "+host.Name+" read-only", time.Now(), heal)
	l.awaitJobOn(host)
}
