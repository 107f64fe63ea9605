package command

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/services/internal/audit"
)

type usageFlags struct {
	logFlags
	since, until, period string
	by                   []string
	asJSON, asCSV        bool
}

func newUsageCommand() *cobra.Command {
	var f usageFlags
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Add up core-hours, GPU-hours, waits and the use of licences",
		Example: "  roost audit usage --since '7d ago' --period day\n  roost audit usage --since 2026-12-01 --until 2027-01-01 --by group,user --csv",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.register(cmd)
	set := cmd.Flags()
	set.StringVar(&f.since, "since", "", "count from `TIME`: 2026-12-01, \"7d ago\" (default: the start of the log)")
	set.StringVar(&f.until, "until", "", "count up to `TIME` (default: now, or the end of the export)")
	set.StringVar(&f.period, "period", "", "give rows for each `hour|day|week|month`, in local time")
	set.StringSliceVar(&f.by, "by", []string{string(api.ByUser)}, "give rows for each `user|group`, or for both as a comma list")
	set.BoolVar(&f.asJSON, "json", false, "print JSON")
	set.BoolVar(&f.asCSV, "csv", false, "print CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	return cmd
}

func (f *usageFlags) query() (audit.Query, error) {
	q := audit.Query{Zone: time.Local, By: make([]api.UsageKey, len(f.by))}
	if f.file == "" {
		q.Now = time.Now()
	}
	for i, key := range f.by {
		if err := q.By[i].UnmarshalText([]byte(key)); err != nil {
			return q, fmt.Errorf("--by: %w", err)
		}
	}
	if err := q.Period.UnmarshalText([]byte(f.period)); err != nil {
		return q, fmt.Errorf("--period: %w", err)
	}
	if err := q.SetSpan(f.since, f.until, time.Now()); err != nil {
		return q, fmt.Errorf("--%w", err)
	}
	return q, nil
}

func (f *usageFlags) run(cmd *cobra.Command) error {
	q, err := f.query()
	if err != nil {
		return err
	}
	report, err := audit.Usage(f.log(cmd), q)
	switch out := cmd.OutOrStdout(); {
	case err != nil:
		return errors.New(table.Clean(err.Error()))
	case f.asJSON:
		return configEncoder(out).Encode(report)
	case f.asCSV:
		return printUsageCSV(out, report)
	default:
		return printUsage(out, report, &q)
	}
}

func printUsage(out io.Writer, report *api.UsageReport, q *audit.Query) error {
	const minutes = "2006-01-02 15:04"
	fmt.Fprintf(out, "From %s to %s\n\n", report.Since.In(q.Zone).Format(minutes), report.Until.In(q.Zone).Format(minutes+" MST"))
	layout := map[api.Period]string{api.PeriodHour: "2006-01-02T15:04", api.PeriodDay: time.DateOnly, api.PeriodWeek: time.DateOnly, api.PeriodMonth: "2006-01"}[q.Period]
	shown := []bool{layout != "", slices.Contains(q.By, api.ByGroup), slices.Contains(q.By, api.ByUser) || len(q.By) == 0}
	rows := table.New(out)
	rows.Row(onlyShown(shown, "PERIOD", "GROUP", "USER", "CORE_HOURS", "GPU_HOURS", "STARTS", "COMPLETED", "FAILED", "MEAN_WAIT", "MAX_WAIT", "LIMIT_HOURS")...)
	for _, a := range report.Accounts {
		var limits []string
		for _, name := range slices.Sorted(maps.Keys(a.Limits)) {
			limits = append(limits, string(name)+":"+hoursText(a.Limits[name].Hours))
		}
		rows.Row(onlyShown(shown, a.Period.In(q.Zone).Format(layout), a.Group, a.User, hoursText(a.CoreHours), hoursText(a.GPUHours),
			a.Starts, a.Completed, a.Failed, lengthText(a.MeanWait), lengthText(a.MaxWait), strings.Join(limits, ","))...)
	}
	if err := rows.Flush(); err != nil || len(report.Limits) == 0 {
		return err
	}
	fmt.Fprintln(out)
	rows.Row(onlyShown(shown[:1], "PERIOD", "LIMIT", "SIZE", "PEAK", "HOURS", "AT_LIMIT")...)
	for _, l := range report.Limits {
		rows.Row(onlyShown(shown[:1], l.Period.In(q.Zone).Format(layout), l.Name, sizeText(l.Limit), l.Peak, hoursText(l.Hours), lengthText(l.AtLimit))...)
	}
	return rows.Flush()
}

// onlyShown leaves out those of the first cells that are not shown.
func onlyShown(shown []bool, cells ...any) (kept []any) {
	for i, cell := range cells {
		if i >= len(shown) || shown[i] {
			kept = append(kept, cell)
		}
	}
	return kept
}

func hoursText(hours float64) string {
	if hours > 0 && hours < 1 {
		return strconv.FormatFloat(hours, 'f', 4, 64)
	}
	return strconv.FormatFloat(hours, 'f', 2, 64)
}

func lengthText(s events.Seconds) time.Duration {
	if s < 10 {
		return s.Duration().Round(time.Millisecond)
	}
	return s.Duration().Round(time.Second)
}

func sizeText(size *events.Amount) string {
	if size == nil {
		return ""
	}
	return decimal(*size)
}

func decimal[F ~float64](f F) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(float64(f), 'f', 6, 64), "0"), ".")
}

// printUsageCSV prints one table with three kinds of row, which its first column names.
func printUsageCSV(out io.Writer, report *api.UsageReport) error {
	records := [][]string{{
		"kind", "period", "group", "user", "core_hours", "gpu_hours", "starts", "completed", "failed", "mean_wait_s", "max_wait_s",
		"limit", "limit_hours", "limit_peak", "limit_size", "at_limit_s",
	}}
	noJobs := make([]string, 7)
	for _, a := range report.Accounts {
		who := []string{a.Period.Format(time.RFC3339), table.CSVCell(string(a.Group)), table.CSVCell(string(a.User))}
		records = append(records, slices.Concat([]string{"jobs"}, who, []string{
			decimal(a.CoreHours), decimal(a.GPUHours), strconv.Itoa(a.Starts), strconv.Itoa(a.Completed), strconv.Itoa(a.Failed),
			decimal(a.MeanWait), decimal(a.MaxWait), "", "", "", "", "",
		}))
		for _, name := range slices.Sorted(maps.Keys(a.Limits)) {
			share := a.Limits[name]
			records = append(records, slices.Concat([]string{"limit"}, who, noJobs,
				[]string{table.CSVCell(string(name)), decimal(share.Hours), decimal(share.Peak), "", ""}))
		}
	}
	for _, l := range report.Limits {
		records = append(records, slices.Concat([]string{"pool_limit", l.Period.Format(time.RFC3339), "", ""}, noJobs,
			[]string{table.CSVCell(string(l.Name)), decimal(l.Hours), decimal(l.Peak), sizeText(l.Limit), decimal(l.AtLimit)}))
	}
	return csv.NewWriter(out).WriteAll(records)
}
