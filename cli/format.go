package cli

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
)

const (
	nameWidth   = 40
	reasonWidth = 100
)

// moment shows a time in the form that --at takes.
func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// span shows a length of time in its two largest units.
func span(d time.Duration) string {
	seconds := int(d.Seconds())
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d.Milliseconds(), 0))
	case d < time.Minute:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	case d < 24*time.Hour:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", seconds/86400, seconds/3600%24)
	}
}

// number shows a quantity with at most two decimals.
func number[N ~float64](n N) string {
	return strconv.FormatFloat(math.Round(float64(n)*100)/100, 'f', -1, 64)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// tally is a count and what it is of.
type tally struct {
	n    int
	what string
}

// tallies lists the counts that are not zero.
func tallies(all ...tally) string {
	var parts []string
	for _, t := range all {
		if t.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", t.n, t.what))
		}
	}
	return strings.Join(parts, ", ")
}

// standing says what has become of a cluster's jobs.
func standing(c api.Cluster) string {
	return tallies(tally{c.Completed - c.Failed, "succeeded"}, tally{c.Failed, "failed"}, tally{c.Removed, "removed"},
		tally{c.Running, "running"}, tally{c.Idle, "idle"}, tally{c.Held, "held"})
}

func succeeded(c api.Cluster) bool { return c.Completed-c.Failed == c.Total }

func addUp(sum *api.Cluster, c api.Cluster) {
	sum.Total += c.Total
	sum.Idle += c.Idle
	sum.Running += c.Running
	sum.Held += c.Held
	sum.Completed += c.Completed
	sum.Failed += c.Failed
	sum.Removed += c.Removed
}

// hostList names each host once, with its number of nodes.
func hostList(hosts []events.HostName) string {
	const most = 4
	nodes := map[events.HostName]int{}
	var order []events.HostName
	for _, host := range hosts {
		if nodes[host]++; nodes[host] == 1 {
			order = append(order, host)
		}
	}
	var names []string
	for _, host := range order[:min(len(order), most)] {
		if nodes[host] > 1 {
			host += events.HostName("×" + strconv.Itoa(nodes[host]))
		}
		names = append(names, string(host))
	}
	if len(order) > most {
		names = append(names, fmt.Sprintf("+%d", len(order)-most))
	}
	return strings.Join(names, ",")
}

func jobRange(r events.JobRange) string {
	if r.Count <= 1 {
		return r.Job.String()
	}
	return fmt.Sprintf("%s-%d", r.Job, r.Job.Proc+r.Count-1)
}

// jobName is the job's batch name, or else its command.
func jobName(job *api.Job) string {
	name := job.BatchName
	if name == "" {
		name = strings.Join(append([]string{path.Base(cmp.Or(job.Executable, job.ContainerImage))}, job.Arguments...), " ")
	}
	return withNode(table.Shorten(name, nameWidth), job.Node)
}

// withNode adds to a job's id or name the name that it has in its workflow, if any.
func withNode(name, node string) string {
	if node == "" {
		return name
	}
	return name + " (node " + table.Shorten(node, nameWidth) + ")"
}

func exitOf(job *api.Job) events.Exit {
	var exit events.Exit
	if job.ExitCode != nil {
		exit.Code = *job.ExitCode
	}
	if job.ExitSignal != nil {
		exit.Signal = *job.ExitSignal
	}
	return exit
}

// because appends a reason, if there is one.
func because(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + reason
}

// shellWords joins words so that a shell reads them back as they are.
func shellWords(words ...string) string {
	plain := regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plain.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
