package condor

import (
	"context"
	"fmt"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// history is condor_history.
type history struct {
	*call
	selection
	output
	file     string
	limit    int
	forwards bool
}

func declareHistory(c *call, flags *flagSet) action {
	h := &history{call: c, limit: -1}
	h.constraints.declare(flags, "c|onstraint")
	flags.count("lim|it m|atch", "at most N jobs", &h.limit)
	flags.toggle("forw|ards", "oldest first", &h.forwards)
	flags.when("b|ackwards", "newest first (the default)", func() { h.forwards = false })
	flags.on("completed|since", "TIME", "only jobs that completed after this Unix time", func(operands []string) error {
		t, err := parseTerm(operands[0])
		if err == nil {
			h.constraints = append(h.constraints, fmt.Sprintf("CompletionDate > (%s)", t.expr))
		}
		return err
	})
	flags.text("fi|le", "FILE", "read the jobs from a history file", &h.file)
	h.declare(flags)
	return h.run
}

func (h *history) run(ctx context.Context, words []string) error {
	if err := h.add(words...); err != nil {
		return err
	}
	jobs, err := h.finished(ctx)
	if err != nil {
		return err
	}
	if jobs = first(jobs, h.limit); h.chosen() {
		return h.print(h.out, jobs)
	}
	table := historyLayout()
	h.sayf("%s", table.heading)
	return each(jobs, func(a *ad) { h.sayf("%s", table.line(a)) })
}

func (h *history) finished(ctx context.Context) (ads, error) {
	if h.file == "" {
		filter := sdk.JobFilter{States: []events.JobState{events.Completed, events.Removed}, NewestFirst: !h.forwards}
		return h.jobAds(ctx, &h.selection, filter), h.connect()
	}
	all, err := readAds(h.file, h.now)
	if !h.forwards {
		slices.Reverse(all)
	}
	return matching(all, h.expression()), err
}
