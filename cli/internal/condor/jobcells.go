package condor

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
)

// jobStatus is the attribute JobStatus.
type jobStatus int

const (
	idle jobStatus = iota + 1
	running
	removed
	completed
	held
	transferring
	suspended
)

func (s jobStatus) letter() string {
	if s < idle || s > suspended {
		return "?"
	}
	return string(" IRXCH>S"[s])
}

func (a *ad) status() jobStatus { return jobStatus(a.integer("JobStatus")) }

func (a *ad) jobID() events.JobID {
	return events.JobID{Cluster: events.ClusterID(a.integer("ClusterId")), Proc: a.integer("ProcId")}
}

// cell is an attribute's text, cleaned before it is measured.
func (a *ad) cell(name string) string { return table.Clean(a.text(name)) }

// idAndOwner is how each line of condor_q starts.
func (a *ad) idAndOwner() string {
	id := a.jobID()
	return fmt.Sprintf("%4d.%-3d %-14s", id.Cluster, id.Proc, a.cell("Owner"))
}

func (a *ad) date(name string) string {
	if a.integer(name) <= 0 {
		return "    ???    "
	}
	t := time.Unix(int64(a.integer(name)), 0)
	return fmt.Sprintf("%2d/%-2d %s", t.Month(), t.Day(), t.Format("15:04"))
}

// runTime takes the larger of two counts, since Roost's RemoteWallClockTime
// has the current attempt in it and HTCondor's has not.
func (a *ad) runTime() string {
	seconds := a.integer("RemoteWallClockTime")
	if start := a.integer("ShadowBday"); start > 0 && a.status() != idle && a.status() != held {
		seconds = max(seconds, int(a.now.Unix())-start)
	}
	return duration(seconds)
}

func duration(seconds int) string {
	const day = 24 * 60 * 60
	seconds = max(seconds, 0)
	return fmt.Sprintf("%d+%s", seconds/day, time.Unix(int64(seconds%day), 0).UTC().Format(time.TimeOnly))
}

func (a *ad) megabytes() float64 { return cmp.Or(a.real("MemoryUsage"), a.real("ImageSize")/1024) }

func (a *ad) commandLine() string {
	if description := a.text("JobDescription"); description != "" {
		return "(" + description + ")"
	}
	return strings.TrimSpace(path.Base(a.text("Cmd")) + " " + cmp.Or(a.text("Arguments"), a.text("Args")))
}

// layout is a table with a line for each job.
type layout struct {
	heading string
	line    func(*ad) string
}

func jobLayout() layout {
	return layout{" ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD", func(a *ad) string {
		return fmt.Sprintf("%s %s %12s %-2s %-3d %4.1f %s",
			a.idAndOwner(), a.date("QDate"), a.runTime(), a.status().letter(), a.integer("JobPrio"), a.megabytes(), a.commandLine())
	}}
}

func holdLayout() layout {
	return layout{" ID      OWNER          HELD_SINCE  CODE/SUB HOLD_REASON", func(a *ad) string {
		return fmt.Sprintf("%s %s %4d/%-3d %s",
			a.idAndOwner(), a.date("EnteredCurrentStatus"), a.integer("HoldReasonCode"), a.integer("HoldReasonSubCode"), a.text("HoldReason"))
	}}
}

func runLayout() layout {
	return layout{" ID      OWNER            SUBMITTED     RUN_TIME HOST(S)", func(a *ad) string {
		return fmt.Sprintf("%s %s %12s %s", a.idAndOwner(), a.date("QDate"), a.runTime(), a.text("RemoteHost"))
	}}
}

func idleLayout() layout {
	universes := map[int]string{5: "vanilla", 11: "parallel", 12: "local"}
	return layout{" ID      OWNER          UNIVERSE  CPUS MEMORY STARTS LAST_HOST", func(a *ad) string {
		return fmt.Sprintf("%s %-9s %4d %6d %6d %s", a.idAndOwner(), universes[a.integer("JobUniverse")],
			a.integer("RequestCpus"), a.integer("RequestMemory"), a.integer("NumShadowStarts"), a.text("LastRemoteHost"))
	}}
}

func historyLayout() layout {
	return layout{" ID          OWNER            SUBMITTED   RUN_TIME   ST   COMPLETED CMD", func(a *ad) string {
		return fmt.Sprintf("%-12s %-14s %s %12s %-2s %s %s", a.jobID(), a.cell("Owner"),
			a.date("QDate"), a.runTime(), a.status().letter(), a.date("CompletionDate"), a.commandLine())
	}}
}
