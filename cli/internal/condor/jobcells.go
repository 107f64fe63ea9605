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

// style is what flags change in each of condor_q's tables of jobs.
type style struct {
	ownerHeading, timeHeading string
	ownerWidth                int
	owner, time               func(*ad) string
}

func usualStyle() style {
	return style{"OWNER", "RUN_TIME", 14, func(a *ad) string { return a.cell("Owner") }, (*ad).runTime}
}

// layout makes a table whose lines start with the job's id and owner.
func (s *style) layout(heading string, rest func(*ad) string) layout {
	return layout{fmt.Sprintf(" ID      %-*s %s", s.ownerWidth, s.ownerHeading, heading), func(a *ad) string {
		id := a.jobID()
		return fmt.Sprintf("%4d.%-3d %-*s %s", id.Cluster, id.Proc, s.ownerWidth, s.owner(a), rest(a))
	}}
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

func (a *ad) currentRunTime() string {
	if start := a.integer("ShadowBday"); start > 0 && a.status() != idle && a.status() != held {
		return duration(int(a.now.Unix()) - start)
	}
	return duration(0)
}

func (a *ad) cpuTime() string { return duration(int(a.real("RemoteUserCpu"))) }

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

func (s *style) jobLayout() layout {
	return s.layout("  SUBMITTED     "+s.timeHeading+" ST PRI SIZE CMD", func(a *ad) string {
		return fmt.Sprintf("%s %12s %-2s %-3d %4.1f %s", a.date("QDate"), s.time(a), a.status().letter(), a.integer("JobPrio"), a.megabytes(), a.commandLine())
	})
}

func (s *style) holdLayout() layout {
	return s.layout("HELD_SINCE  CODE/SUB HOLD_REASON", func(a *ad) string {
		return fmt.Sprintf("%s %4d/%-3d %s", a.date("EnteredCurrentStatus"), a.integer("HoldReasonCode"), a.integer("HoldReasonSubCode"), a.text("HoldReason"))
	})
}

func (s *style) runLayout() layout {
	return s.layout("  SUBMITTED     "+s.timeHeading+" HOST(S)", func(a *ad) string {
		return fmt.Sprintf("%s %12s %s", a.date("QDate"), s.time(a), a.text("RemoteHost"))
	})
}

func (s *style) idleLayout() layout {
	universes := map[int]string{5: "vanilla", 11: "parallel", 12: "local"}
	return s.layout("UNIVERSE  CPUS MEMORY STARTS LAST_HOST", func(a *ad) string {
		return fmt.Sprintf("%-9s %4d %6d %6d %s", universes[a.integer("JobUniverse")],
			a.integer("RequestCpus"), a.integer("RequestMemory"), a.integer("NumShadowStarts"), a.text("LastRemoteHost"))
	})
}

func historyLayout() layout {
	return layout{" ID          OWNER            SUBMITTED   RUN_TIME   ST   COMPLETED CMD", func(a *ad) string {
		return fmt.Sprintf("%-12s %-14s %s %12s %-2s %s %s", a.jobID(), a.cell("Owner"),
			a.date("QDate"), a.runTime(), a.status().letter(), a.date("CompletionDate"), a.commandLine())
	}}
}
