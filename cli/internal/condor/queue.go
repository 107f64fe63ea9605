package condor

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// queue is condor_q.
type queue struct {
	*call
	selection
	output
	file, userLog string
	limit         int
	allUsers      bool
	// layout is nil for the table of batches.
	layout                        func() layout
	style                         style
	tree                          bool
	totalsOnly, noTotals          bool
	analyze, betterAnalyze, batch bool
	// me is set where only the caller's jobs are shown.
	me events.UserName
}

func declareQueue(c *call, flags *flagSet) action {
	q := &queue{call: c, limit: -1, style: usualStyle()}
	q.identity = []classad.Name{"clusterid", "procid"}
	only := func(l func() layout, constraint string, noTotals bool) func() {
		return func() { q.layout, q.constraints, q.noTotals = l, append(q.constraints, constraint), noTotals }
	}
	flags.toggle("all|users", "everyone's jobs, not only yours", &q.allUsers)
	flags.toggle("g|lobal", "the same: a pool has one queue", &q.allUsers)
	flags.on("sub|mitter", "USER", "this user's jobs", func(operands []string) error { return q.add(operands[0]) })
	q.constraints.declare(flags, "c|onstraint")
	flags.when("nob|atch", "a line for each job", func() {
		if q.layout == nil {
			q.layout = q.style.jobLayout
		}
	})
	flags.toggle("ba|tch", "a line for each batch (the default)", &q.batch)
	flags.when("ho|ld he|ld", "held jobs, and why", only(q.style.holdLayout, "JobStatus == 5", false))
	flags.when("r|unning", "running jobs, and where", only(q.style.runLayout, "JobStatus == 2 || JobStatus == 7", true))
	flags.when("id|le", "idle jobs, and what they ask for", only(q.style.idleLayout, "JobStatus == 1", true))
	flags.toggle("tot|als", "only the totals", &q.totalsOnly)
	flags.toggle("an|alyze an|alyse", "why each job is not running", &q.analyze)
	flags.toggle("bet|ter-analyze bet|ter-analyse", "the same, with the figures behind it", &q.betterAnalyze)
	flags.count("lim|it", "at most N jobs", &q.limit)
	flags.text("joba|ds", "FILE", "read the jobs from a file that -long wrote", &q.file)
	flags.text("userlog", "FILE", "read the jobs from a job event log", &q.userLog)
	flags.toggle("dag", "with -nobatch, show workflows' nodes under them", &q.tree)
	flags.when("cp|utime", "show CPU time in place of run time", func() { q.style.timeHeading, q.style.time = "CPU_TIME", (*ad).cpuTime })
	flags.when("cu|rrentrun", "show the run time of the current attempt only", func() { q.style.time = (*ad).currentRunTime })
	q.declare(c, flags)
	return q.run
}

func (q *queue) run(ctx context.Context, words []string) error {
	if err := q.add(words...); err != nil {
		return err
	}
	if q.batch {
		q.layout = nil
	}
	if q.analyze = q.analyze || q.betterAnalyze; q.analyze && (q.file+q.userLog != "" || q.chosen()) {
		return errors.New("-analyze asks the pool and prints sentences, so it does not go with -jobads, -userlog or a format")
	}
	if q.file+q.userLog != "" {
		return q.fromFile()
	}
	err := q.connect()
	if err == nil && !q.allUsers {
		q.me, err = q.confine(ctx, &q.selection)
	}
	switch {
	case err != nil:
		return err
	case q.chosen():
		return q.print(q.out, q.live(ctx, &q.selection))
	case q.analyze:
		return q.explain(ctx)
	}
	return q.fromPool(ctx)
}

func (q *queue) live(ctx context.Context, s *selection) ads {
	return first(q.jobAds(ctx, s, sdk.JobFilter{Queued: true}), q.limit)
}

func (q *queue) readFile() (all []*ad, source string, err error) {
	switch {
	case q.userLog == "":
		all, err = readAds(q.file, q.now)
		return all, "Jobads: " + q.file, err
	case q.file != "":
		return nil, "", errors.New("-jobads does not go with -userlog")
	}
	all, err = q.readUserLog(q.userLog)
	return all, "Userlog: " + q.userLog, err
}

func (q *queue) fromFile() error {
	all, source, err := q.readFile()
	if err != nil {
		return err
	}
	jobs := first(matching(all, q.expression()), q.limit)
	if q.chosen() {
		return q.print(q.out, jobs)
	}
	if len(all) > 0 {
		q.now = all[0].now
	}
	q.banner(source)
	counted, err := q.table(jobs, nil)
	if err == nil && !q.noTotals {
		// The blanks are where the pool's totals would stand.
		fmt.Fprintf(q.out, "Total for query: %s%s\n\n", counted, strings.Repeat(" ", 51))
	}
	return err
}

func (q *queue) fromPool(ctx context.Context) error {
	whole, err := q.survey(ctx)
	if err != nil {
		return err
	}
	rest := q.selection
	var large []*batch
	if (q.layout == nil || q.totalsOnly) && q.limit < 0 && len(q.constraints) == 0 {
		if large, err = q.largeBatches(ctx, whole, &rest); err != nil {
			return err
		}
	}
	q.poolBanner()
	jobs := q.jobAds(ctx, &rest, sdk.JobFilter{Queued: true})
	if len(q.targets) > 0 && (q.layout == nil || q.tree) {
		jobs = q.withNodes(ctx, jobs)
	}
	counted, err := q.table(first(jobs, q.limit), large)
	if err != nil || q.noTotals {
		return err
	}
	q.sayf("Total for query: %s ", counted)
	if q.me != "" {
		q.sayf("Total for %s: %s ", q.me, whole.totals(q.me))
	}
	fmt.Fprintf(q.out, "Total for all users: %s\n\n", whole.totals(""))
	return nil
}

// server names the machine that stands for HTCondor's schedd.
func (c *call) server() (host, address string) {
	host, address = "localhost", "127.0.0.1:0"
	if server, err := url.Parse(c.client.URLs()[0]); err == nil && server.Scheme != "unix" {
		host, address = server.Hostname(), server.Host
	} else if own, err := os.Hostname(); err == nil {
		host = own
	}
	return host, address
}

func (q *queue) poolBanner() {
	host, address := q.server()
	q.banner(fmt.Sprintf("Schedd: %s : <%s?...", host, address))
}

func (q *queue) banner(source string) {
	fmt.Fprint(q.out, "\n\n")
	q.sayf("-- %s @ %s", source, q.now.Format("01/02/06 15:04:05"))
}

// table prints the jobs, and batches that are counted already, and counts all.
func (q *queue) table(jobs ads, large []*batch) (counted totals, err error) {
	var groups batches
	for _, b := range large {
		groups.add(b)
		counted.add(b.totals)
	}
	var lines layout
	if q.layout != nil && !q.totalsOnly {
		if q.tree {
			if jobs, err = q.style.asTree(jobs); err != nil {
				return counted, err
			}
		}
		lines = q.layout()
		q.sayf("%s", lines.heading)
	}
	err = each(jobs, func(a *ad) {
		counted.count(a.status(), 1)
		switch {
		case q.totalsOnly:
		case q.layout != nil:
			q.sayf("%s", lines.line(a))
		default:
			groups.add(batchOf(a))
		}
	})
	if err == nil && !q.totalsOnly && q.layout == nil {
		groups.print(q.call)
	}
	if !q.totalsOnly && !q.noTotals {
		q.sayf("")
	}
	q.noTotals = q.noTotals && !q.totalsOnly
	return counted, err
}
