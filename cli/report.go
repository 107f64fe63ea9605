package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/sdk"
)

type reportCommand struct {
	jobFilter
	since string
}

func newReportCommand() *cobra.Command {
	c := new(reportCommand)
	cmd := poolCommand(&cobra.Command{
		Use:   "report [ID]",
		Short: "Show what jobs asked for and used, and how they failed",
		Long: "Show what the jobs of a cluster, a range or a workflow asked for and used, group their\n" +
			"failures, and suggest the requests for next time. Without an ID, add up your own usage.",
		Example: "  roost report 12\n  roost report 12 --state succeeded --json\n  roost report --since '7d ago'",
		Args:    takes(0, 1),
	}, c.run)
	c.addConditions(cmd, allStates)
	cmd.Flags().StringVar(&c.since, "since", "", "without an ID, leave out jobs that finished before this `TIME` (default \"30d ago\")")
	cmd.Flags().StringVarP((*string)(&c.Owner), "owner", "u", "", "without an ID, the usage of this `USER`")
	return cmd
}

func (c *reportCommand) run(ctx context.Context, s *session, args []string) error {
	switch err := c.read(args); {
	case err != nil:
		return err
	case len(args) == 0 && c.hasConditions():
		return errors.New("--state and --constraint pick among the jobs of an ID, as in: roost report 12 --state failed")
	case len(args) == 0:
		return c.usage(ctx, s)
	case c.since != "" || c.Owner != "":
		return errors.New("--since and --owner are for a user's usage, which takes no ID")
	}
	s.warnOfUnset(c.Constraint)
	report, err := s.client.Report(ctx, c.targets[0], sdk.ReportFilter{States: c.States, Constraint: c.Constraint})
	if err != nil {
		return err
	} else if s.json {
		return printJSON(s.stdout, report)
	}
	s.sayf("%s of %s (%s): %s", report.Of, report.Owner, report.Name, totalsText(&report.Totals))
	if err := cmp.Or(printSpreads(s, &report), printFailures(s, report.Failures)); err != nil {
		return err
	}
	if len(report.Suggestions) > 0 {
		s.sayf("")
		s.sayf("For the next submit file:")
	}
	for _, suggestion := range report.Suggestions {
		s.sayf("  # %s", suggestion.Reason)
		s.sayf("  %s = %s", suggestion.Command, suggestion.Value)
	}
	if report.Failed > 0 && !report.Workflow {
		s.notef("`roost rerun %s --failed` runs the failed jobs again.", report.Of)
	}
	return nil
}

func totalsText(t *api.Totals) string {
	if t.Jobs == 0 {
		return "no jobs."
	}
	text := count(t.Jobs, "job") + ", " + standing(api.Cluster{
		Completed: t.Succeeded + t.Failed, Failed: t.Failed, Removed: t.Removed, Running: t.Running, Idle: t.Idle, Held: t.Held,
	}) + "."
	if t.CoreHours > 0 {
		text += fmt.Sprintf(" They held %s core-hours, %s of that busy", hours(t.CoreHours), busy(t))
		if t.GPUHours > 0 {
			text += ", and " + hours(t.GPUHours) + " GPU-hours"
		}
		text += "."
	}
	return text
}

// hours shows two figures of less than one, so that a short sweep does not come to 0.
func hours(h float64) string {
	if h <= 0 || h >= 1 {
		return number(h)
	}
	return fmt.Sprintf("%.*f", 1-int(math.Floor(math.Log10(h))), h)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func busy(t *api.Totals) string {
	if t.CoreHours == 0 {
		return ""
	}
	return percent(t.CPUHours / t.CoreHours)
}

func printSpreads(s *session, r *api.Report) error {
	if r.RunTime.Count == 0 {
		return nil
	}
	megabytes := func(n float64) string { return events.Megabytes(n).Short() }
	kilobytes := func(n float64) string { return fileSize(int64(n) << 10) }
	seconds := func(n float64) string { return span(events.Seconds(n).Duration()) }
	s.sayf("")
	rows := table.New(s.stdout, "", "REQUESTED", "MIN", "MEDIAN", "95%", "MAX")
	row := func(name string, asked, used api.Spread, show func(float64) string) {
		var request string
		if asked.Count > 0 && asked.Min == asked.Max {
			request = show(asked.Max)
		} else if asked.Count > 0 {
			request = show(asked.Min) + "-" + show(asked.Max)
		}
		if used.Count > 0 {
			rows.Row(name, request, show(used.Min), show(used.Median), show(used.P95), show(used.Max))
		}
	}
	row("memory", r.RequestMemory, r.PeakMemory, megabytes)
	row("disk", r.RequestDisk, r.PeakDisk, kilobytes)
	row("CPUs", r.RequestCPUs, r.UsedCPUs, number[float64])
	row("CPU efficiency", api.Spread{}, r.Efficiency, percent)
	row("run time", r.RequestTime, r.RunTime, seconds)
	row("wait", api.Spread{}, r.Wait, seconds)
	return rows.Flush()
}

func printFailures(s *session, failures []api.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	s.sayf("")
	rows := table.New(s.stdout, "FAILURE", "HOST", "JOBS", "FIRST", "LAST LINE OF ITS STDERR")
	var holds []string
	for i, f := range failures[:min(len(failures), screenful)] {
		host, jobs := string(f.Host), fmt.Sprint(f.Jobs)
		if f.OtherHosts > 0 {
			host = fmt.Sprintf("%d others", f.OtherHosts)
		}
		if f.HostJobs > 0 {
			jobs += fmt.Sprintf(" of %d", f.HostJobs)
		}
		rows.Row(failureText(&f), host, jobs, withNode(f.First.String(), f.Node), f.Stderr)
		if f.HoldCode != 0 && (i == 0 || failureText(&failures[i-1]) != failureText(&f)) {
			holds = append(holds, because(f.First.String()+" is held", f.HoldReason))
		}
	}
	err := rows.Flush()
	for _, hold := range holds {
		s.sayf("%s", hold)
	}
	if len(failures) > screenful {
		s.notef("These are the first %d; --json has the rest.", screenful)
	}
	return err
}

func failureText(f *api.Failure) string {
	exit := fmt.Sprintf("exit %d", f.ExitCode)
	if f.ExitSignal != 0 {
		exit = fmt.Sprintf("signal %d", f.ExitSignal)
	}
	switch {
	case f.HoldCode == 0:
		return exit
	case f.ExitCode+f.ExitSignal == 0:
		return fmt.Sprintf("hold %d", f.HoldCode)
	default:
		return fmt.Sprintf("%s, hold %d", exit, f.HoldCode)
	}
}

// readTime reads a flag that names a time of the past. It is zero if the flag is not given.
func readTime(flag, text string) (time.Time, error) {
	point, err := when.Parse(text, time.Now(), time.Local)
	if text != "" && (err != nil || !point.IsTime()) {
		return time.Time{}, fmt.Errorf(`--%s: %.80q is not a time; use 2026-12-01, "yesterday 14:05" or "7d ago"`, flag, text)
	}
	return point.Time, nil
}

func (c *reportCommand) usage(ctx context.Context, s *session) error {
	since, err := readTime("since", c.since)
	if err != nil {
		return err
	}
	usage, err := s.client.OwnerUsage(ctx, c.Owner, since)
	if err != nil {
		return err
	} else if s.json {
		return printJSON(s.stdout, usage)
	}
	s.sayf("%s, since %s: %s", usage.Owner, moment(usage.Since), totalsText(&usage.Totals))
	if len(usage.Largest) == 0 {
		return nil
	}
	s.sayf("")
	rows := table.New(s.stdout, "CLUSTER", "JOBS", "FAILED", "CORE_HOURS", "BUSY", "GPU_HOURS", "MEMORY", "PEAK", "NAME")
	for _, u := range usage.Largest {
		rows.Row(u.ID, u.Jobs, u.Failed, hours(u.CoreHours), busy(&u.Totals), hours(u.GPUHours), u.RequestMemory.Short(), u.PeakMemory.Short(), table.Shorten(u.Name, nameWidth))
	}
	if usage.Clusters > len(usage.Largest) {
		defer s.notef("These are the largest %d of %d clusters.", len(usage.Largest), usage.Clusters)
	}
	return rows.Flush()
}
