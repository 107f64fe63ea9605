package condor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/roost-sched/roost/internal/table"
)

// display is what condor_watch_q prints at each look.
type display struct {
	groupBy, summaryType                                   string
	table, progress, rowProgress, summary, updated, redraw bool
}

const watchWidth = 80

func (d *display) declare(flags *flagSet, terminal bool) {
	*d = display{"batch", "totals", true, true, true, true, true, terminal}
	choice := func(names, help string, into *string, choices ...string) {
		flags.on(names, strings.Join(choices, "|"), help, func(operands []string) error {
			if *into = operands[0]; !slices.Contains(choices, *into) {
				return fmt.Errorf("%q is not one of %s", *into, strings.Join(choices, ", "))
			}
			return nil
		})
	}
	choice("g|roupby", "what a line is for", &d.groupBy, "batch", "log", "cluster")
	choice("summary-t|ype", "what the summary counts in", &d.summaryType, "totals", "percentages")
	either := func(name, what string, into *bool) {
		flags.toggle(name, what, into)
		flags.when("no-"+name, "do not", func() { *into = false })
	}
	either("table", "show the table", &d.table)
	either("progress", "show a bar for all jobs", &d.progress)
	either("row-progress", "show a bar for each line", &d.rowProgress)
	either("summary", "show the totals", &d.summary)
	either("updated-at", "show the time", &d.updated)
	either("refresh", "draw over the last look, as on a terminal", &d.redraw)
	flags.when("no-color", "use no colours, as always", func() {})
}

// show returns the sum of what it printed.
func (d *display) show(c *call, clusters []*watched, now string) (sum totals) {
	for _, cluster := range clusters {
		sum.add(cluster.totals)
	}
	if d.redraw {
		fmt.Fprint(c.out, "\x1b[H\x1b[2J")
	}
	if d.table {
		d.showTable(c, d.group(clusters), sum)
	}
	if d.progress {
		fmt.Fprintf(c.out, "%s\n\n", bar(sum, watchWidth))
	}
	if d.summary {
		fmt.Fprintf(c.out, "%s\n\n", d.summaryOf(sum))
	}
	if d.updated {
		c.sayf("Updated at %s", now)
	}
	if !d.redraw {
		c.sayf("...")
	}
	return sum
}

// group returns the table's lines, with their names as batch.
func (d *display) group(clusters []*watched) (rows []*watched) {
	byName := map[string]*watched{}
	for _, w := range clusters {
		id := w.id.Target().String()
		name := table.Clean(map[string]string{"batch": cmp.Or(w.batch, "ID: "+id), "log": cmp.Or(w.log, "(none)"), "cluster": id}[d.groupBy])
		if byName[name] == nil {
			byName[name] = &watched{batch: name}
			rows = append(rows, byName[name])
		}
		if byName[name].add(w.totals); w.first.Cluster != 0 {
			byName[name].include(w.first)
			byName[name].include(w.last)
		}
	}
	return rows
}

func (w *watched) ids() string {
	switch {
	case w.first.Cluster == 0:
		return ""
	case w.first == w.last:
		return w.first.String()
	case w.active() == 2:
		return fmt.Sprintf("%s, %s", w.first, w.last)
	}
	return fmt.Sprintf("%s ... %s", w.first, w.last)
}

func (d *display) showTable(c *call, rows []*watched, sum totals) {
	lines := make([]string, len(rows)+1)
	column := func(heading, align, gap string, cell func(*watched) string) {
		width := widest(rows, len(heading), func(w *watched) string { return cell(w) + " " })
		lines[0] += fmt.Sprintf("%"+align+"*s"+gap, width, heading)
		for i, w := range rows {
			lines[i+1] += fmt.Sprintf("%"+align+"*s"+gap, width, cell(w)+" ")
		}
	}
	number := func(heading string, of func(*watched) int) {
		column(heading, "", "  ", func(w *watched) string {
			if of(w) == 0 {
				return "-"
			}
			return strconv.Itoa(of(w))
		})
	}
	column(strings.ToUpper(d.groupBy), "-", "  ", func(w *watched) string { return w.batch })
	headings := map[jobStatus]string{removed: "REMOVED", held: "HELD", suspended: "SUSPENDED", idle: "IDLE", running: "RUN", completed: "DONE"}
	for _, status := range []jobStatus{removed, held, suspended, idle, running, completed} {
		if sum[status] > 0 || status == idle || status == running || status == completed {
			number(headings[status], func(w *watched) int { return w.totals[status] })
		}
	}
	number("TOTAL", func(w *watched) int { return w.all() })
	column("JOB_IDS", "-", "", (*watched).ids)
	c.sayf("%s", strings.TrimRight(lines[0], " "))
	for i, w := range rows {
		if line := lines[i+1]; d.rowProgress {
			lines[i+1] += bar(w.totals, max(watchWidth-utf8.RuneCountInString(line), 12))
		}
		c.sayf("%s", lines[i+1])
	}
	c.sayf("")
}

// bar draws the jobs that are done, running, idle, and in trouble.
func bar(t totals, width int) string {
	var text string
	var counted int
	for i, n := range []int{t[completed], t[running], t[idle], t[held] + t[suspended] + t[removed]} {
		counted += n
		text += strings.Repeat("#=-!"[i:i+1], counted*(width-2)/max(t.all(), 1)-len(text))
	}
	return fmt.Sprintf("[%-*s]", width-2, text)
}

func (d *display) summaryOf(sum totals) string {
	names := map[jobStatus]string{completed: "completed", removed: "removed", idle: "idle", running: "running", held: "held", suspended: "suspended"}
	var parts []string
	for _, status := range []jobStatus{completed, removed, idle, running, held, suspended} {
		if n := sum[status]; d.summaryType == "percentages" {
			parts = append(parts, fmt.Sprintf("%.0f%% %s", 100*float64(n)/float64(max(sum.all(), 1)), names[status]))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, names[status]))
		}
	}
	return fmt.Sprintf("Total: %d jobs; %s", sum.all(), strings.Join(parts, ", "))
}
