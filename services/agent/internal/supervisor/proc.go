package supervisor

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// inspect reads something of a process. That of a process that is gone is the zero value.
func inspect[T any](pid int, read func(procfs.Proc) (T, error)) (value T) {
	if fs, err := mounted(); err == nil {
		if process, err := fs.Proc(pid); err == nil {
			value, _ = read(process)
		}
	}
	return value
}

// mounted saves each look at a process from checking /proc anew.
var mounted = sync.OnceValues(procfs.NewDefaultFS)

func statOf(pid int) procfs.ProcStat     { return inspect(pid, procfs.Proc.Stat) }
func statusOf(pid int) procfs.ProcStatus { return inspect(pid, procfs.Proc.NewStatus) }

// cgroupOf returns the path of a process in the unified hierarchy.
func cgroupOf(pid int) string {
	for _, group := range inspect(pid, procfs.Proc.Cgroups) {
		if group.HierarchyID == 0 {
			return group.Path
		}
	}
	return ""
}

func pidsOf(processes procfs.Procs, _ error) []int {
	pids := make([]int, len(processes))
	for i, process := range processes {
		pids[i] = process.PID
	}
	return pids
}

func allProcesses() []int { return pidsOf(procfs.AllProcs()) }

// procFile reads a file of /proc/PID that procfs does not.
func procFile(pid int, name string) string {
	return readText("/proc/" + strconv.Itoa(pid) + "/" + name)
}

func parsePIDs(words []string) []int {
	var pids []int
	for _, word := range words {
		if pid, err := strconv.Atoi(word); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// alive is false for a zombie, unless other threads of it still run.
func alive(pid int) bool {
	stat := statOf(pid)
	return stat.State != "" && (stat.State != "Z" || stat.NumThreads > 1)
}

func children(pid int) []int {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		// A kernel without CONFIG_PROC_CHILDREN.
		return slices.DeleteFunc(allProcesses(), func(other int) bool { return statOf(other).PPID != pid })
	}
	var found []int
	for _, thread := range pidsOf(procfs.AllThreads(pid)) {
		found = append(found, parsePIDs(strings.Fields(procFile(pid, "task/"+strconv.Itoa(thread)+"/children")))...)
	}
	return found
}

// withDescendants lists each process once, parents before their children.
func withDescendants(roots []int) []int {
	var all []int
	seen := map[int]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		if pid := queue[0]; !seen[pid] {
			seen[pid] = true
			all = append(all, pid)
			queue = append(queue, children(pid)...)
		}
	}
	return all
}

// memoryOf adds up the memory that the kernel could not simply drop, so mapped
// files do not count. Pages that several of the processes share count once if
// the sum is past the threshold: finding that out is slow.
func memoryOf(pids []int, threshold events.Megabytes) events.Megabytes {
	var resident, proportional int64
	each := make([]int64, len(pids))
	for i, pid := range pids {
		status := statusOf(pid)
		each[i] = int64(status.RssAnon+status.RssShmem) >> 10
		resident += each[i]
	}
	if len(pids) == 1 || megabytes(resident) <= threshold {
		return megabytes(resident)
	}
	for i, pid := range pids {
		rollup := procFile(pid, "smaps_rollup")
		switch {
		case field(rollup, "Pss_Anon:") != "":
			proportional += number(rollup, "Pss_Anon:") + number(rollup, "Pss_Shmem:")
		case alive(pid):
			proportional += each[i]
		}
	}
	return megabytes(proportional)
}

// timeOf adds up the CPU time of the processes, and of the children that they have reaped.
func timeOf(pids []int) events.Usage {
	const ticksPerSecond = 100
	var usage events.Usage
	for _, pid := range pids {
		stat := statOf(pid)
		usage.UserCPU += events.Seconds(int(stat.UTime)+stat.CUTime) / ticksPerSecond
		usage.SystemCPU += events.Seconds(int(stat.STime)+stat.CSTime) / ticksPerSecond
	}
	return usage
}

func megabytes[N int32 | int64](kilobytes N) events.Megabytes {
	return (events.Megabytes(kilobytes) + 1023) / 1024
}

// killAndCheck kills processes, and reports whether each is dead or waits in the kernel, as on a
// dead filesystem. Such a one may stay for good, but never returns to its program.
func killAndCheck(pids []int) (stuck bool) {
	stuck = true
	for _, pid := range pids {
		_ = unix.Kill(pid, unix.SIGKILL)
		state := statOf(pid).State
		stuck = stuck && (state == "D" || state == "Z" || state == "")
	}
	return stuck
}

// beforeExec reports a child that has yet to become its command.
func beforeExec(pid int) bool {
	const forkedWithoutExec = 0x40 // PF_FORKNOEXEC
	return statOf(pid).Flags&forkedWithoutExec != 0
}

// doomed reports a process that waits in the kernel with a fatal signal, which the kernel notes as SIGKILL.
func doomed(pid int) bool {
	pending, _ := strconv.ParseUint(field(procFile(pid, "status"), "SigPnd:"), 16, 64)
	return pending&(1<<(unix.SIGKILL-1)) != 0
}
