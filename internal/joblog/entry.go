// Package joblog is HTCondor's job event log as a file: the text and XML of its
// entries, a reader, and a way to add entries that is safe to repeat.
package joblog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
)

// stamp is an entry's time as a file has it: to the second, in this machine's zone.
func stamp(e *api.JobLogEntry) string { return e.Time.Local().Format(time.DateTime) }

// Format appends an entry as its file has it. Users' text stays on its one line.
func Format(to []byte, e *api.JobLogEntry) []byte {
	if size, measured := imageSize(e); measured {
		to = Format(to, size)
	}
	if e.XML {
		return formatXML(to, e)
	}
	return fmt.Appendf(to, "%03d (%03d.%03d.000) %s %s...\n", e.Code, e.Job.Cluster, e.Job.Proc, stamp(e), body(e))
}

func body(e *api.JobLogEntry) string {
	switch e.Code {
	case api.LogSubmit:
		return "Job submitted from host: " + address(e) + "\n"
	case api.LogExecute:
		return "Job executing on host: " + address(e) + "\n" + line("SlotName: ", string(e.Slot))
	case api.LogEvicted:
		return "Job was evicted.\n" + eviction(e) + resourceTable(e)
	case api.LogTerminated:
		return "Job terminated.\n" + termination(e, "Job") + resourceTable(e)
	case api.LogImageSize:
		return fmt.Sprintf("Image size of job updated: %d\n\t%d  -  MemoryUsage of job (MB)\n\t%[1]d  -  ResidentSetSize of job (KB)\n",
			int64(e.RunUsage.PeakMemory)<<10, int64(e.RunUsage.PeakMemory))
	case api.LogAborted:
		return "Job was aborted.\n" + line("", e.Reason)
	case api.LogSuspended:
		return "Job was suspended.\n\tNumber of processes actually suspended: 1\n"
	case api.LogUnsuspended:
		return "Job was unsuspended.\n"
	case api.LogHeld:
		return fmt.Sprintf("Job was held.\n%s\tCode %d Subcode %d\n", line("", cmp.Or(e.Reason, "Reason unspecified")), e.HoldCode, e.HoldSubcode)
	case api.LogReleased:
		return "Job was released.\n" + line("", e.Reason)
	case api.LogNodeExecute:
		return fmt.Sprintf("Node %d executing on host: %s\n", e.Node, address(e))
	case api.LogNodeTerminated:
		return fmt.Sprintf("Node %d terminated.\n%s", e.Node, termination(e, "Node"))
	}
	return "An event of a newer Roost.\n"
}

// address has a host's name and no port, since agents listen on none.
func address(e *api.JobLogEntry) string { return "<" + table.Clean(cmp.Or(e.Host, "unknown")) + ":0>" }

func line(label, text string) string {
	if text == "" {
		return ""
	}
	return "\t" + label + table.Clean(text) + "\n"
}

func eviction(e *api.JobLogEntry) string {
	rest := usageLines("Run", e.RunUsage) + byteLines("Run", "Job", e.RunUsage)
	if e.Exit == nil {
		return "\t(0) CPU times\n" + rest
	}
	return "\t(0) Job terminated and was requeued\n" + rest + exitLines(e.Exit)
}

func termination(e *api.JobLogEntry, who string) string {
	return exitLines(cmp.Or(e.Exit, &events.Exit{})) +
		usageLines("Run", e.RunUsage) + usageLines("Total", e.TotalUsage) +
		byteLines("Run", who, e.RunUsage) + byteLines("Total", who, e.TotalUsage)
}

func exitLines(exit *events.Exit) string {
	if exit.Signal != 0 {
		return fmt.Sprintf("\t(0) Abnormal termination (signal %d)\n\t(0) No core file\n", exit.Signal)
	}
	return fmt.Sprintf("\t(1) Normal termination (return value %d)\n", exit.Code)
}

func usageLines(span string, usage events.Usage) string {
	return fmt.Sprintf("\t\t%s  -  %s Remote Usage\n\t\t%s  -  %[2]s Local Usage\n", cpuTimes(usage), span, cpuTimes(events.Usage{}))
}

func byteLines(span, who string, usage events.Usage) string {
	return fmt.Sprintf("\t%[3]d  -  %[1]s Bytes Sent By %[2]s\n\t%[4]d  -  %[1]s Bytes Received By %[2]s\n", span, who, usage.BytesSent, usage.BytesReceived)
}

func cpuTimes(usage events.Usage) string {
	clock := func(seconds events.Seconds) string {
		const day = 24 * 60 * 60
		return fmt.Sprintf("%d %s", int64(seconds)/day, time.Unix(int64(seconds)%day, 0).UTC().Format(time.TimeOnly))
	}
	return "Usr " + clock(usage.UserCPU) + ", Sys " + clock(usage.SystemCPU)
}
