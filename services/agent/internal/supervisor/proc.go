package supervisor

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
)

// procFile reads a file of /proc/PID. That of a process that is gone is empty.
func procFile(pid int, name string) string {
	return readText("/proc/" + strconv.Itoa(pid) + "/" + name)
}

func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// field returns the first word after a label that begins a line.
func field(text, label string) string {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			for word := range strings.FieldsSeq(rest) {
				return word
			}
		}
	}
	return ""
}

// number is field for a number. It gives 0 for anything else.
func number(text, label string) int64 {
	n, _ := strconv.ParseInt(field(text, label), 10, 64)
	return n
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

func listNumbers(path string) []int {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return parsePIDs(names)
}

func allProcesses() []int { return listNumbers("/proc") }

// alive is false for a zombie, unless other threads of it still run.
func alive(pid int) bool {
	status := procFile(pid, "status")
	return status != "" && (field(status, "State:") != "Z" || number(status, "Threads:") > 1)
}

func children(pid int) []int {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		// A kernel without CONFIG_PROC_CHILDREN.
		return slices.DeleteFunc(allProcesses(), func(other int) bool {
			return number(procFile(other, "status"), "PPid:") != int64(pid)
		})
	}
	var found []int
	for _, thread := range listNumbers("/proc/" + strconv.Itoa(pid) + "/task") {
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
		status := procFile(pid, "status")
		each[i] = number(status, "RssAnon:") + number(status, "RssShmem:")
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
	const utime, stime, cutime, cstime, ticksPerSecond = 14, 15, 16, 17, 100
	var usage events.Usage
	for _, pid := range pids {
		stat := ReadStat(pid)
		usage.UserCPU += events.Seconds(stat(utime)+stat(cutime)) / ticksPerSecond
		usage.SystemCPU += events.Seconds(stat(stime)+stat(cstime)) / ticksPerSecond
	}
	return usage
}

// ReadStat gives the fields of /proc/PID/stat by their numbers in proc(5), from the fourth on.
func ReadStat(pid int) func(field int) int64 {
	const afterName = 3
	text := procFile(pid, "stat")
	words := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	return func(field int) int64 {
		if field-afterName >= len(words) {
			return 0
		}
		n, _ := strconv.ParseInt(words[field-afterName], 10, 64)
		return n
	}
}

func megabytes[N int32 | int64](kilobytes N) events.Megabytes {
	return (events.Megabytes(kilobytes) + 1023) / 1024
}
