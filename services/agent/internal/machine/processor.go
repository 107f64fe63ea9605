package machine

import (
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

func number(n int) events.Expression { return events.Expression(strconv.Itoa(n)) }

// hardware describes the processor and the memory, whatever the config gives to slots.
func hardware() map[string]events.Expression {
	attributes := map[string]events.Expression{}
	if fs, err := procfs.NewDefaultFS(); err == nil && runtime.GOARCH == "amd64" {
		if processors, _ := fs.CPUInfo(); len(processors) > 0 {
			attributes = describeX86(&processors[0])
		}
	}
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // fails only for a bad address
	attributes["DetectedCpus"], attributes["DetectedMemory"] = number(runtime.NumCPU()), number(int(int64(info.Totalram)*int64(info.Unit)>>20))
	return attributes
}

func describeX86(cpu *procfs.CPUInfo) map[string]events.Expression {
	attributes := map[string]events.Expression{}
	for name, text := range map[string]string{"CpuFamily": cpu.CPUFamily, "CpuModelNumber": cpu.Model, "CpuCacheSize": strings.TrimSuffix(cpu.CacheSize, " KB")} {
		if n, err := strconv.Atoi(text); err == nil {
			attributes[name] = number(n)
		}
	}
	for flag := range strings.FieldsSeq("ssse3 sse4_1 sse4_2 avx avx2 avx512f avx512dq avx512_vnni") {
		if slices.Contains(cpu.Flags, flag) {
			attributes["has_"+flag] = "true"
		}
	}
	// Each level of the x86-64 ABI needs these flags besides those of the one before.
	level := 1
	for _, flags := range []string{
		"cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3",
		"avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
		"avx512f avx512bw avx512cd avx512dq avx512vl",
	} {
		if slices.ContainsFunc(strings.Fields(flags), func(flag string) bool { return !slices.Contains(cpu.Flags, flag) }) {
			break
		}
		level++
	}
	attributes["Microarch"] = events.Expression(classad.Quote("x86_64-v" + strconv.Itoa(level)))
	return attributes
}
