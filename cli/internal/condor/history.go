package condor

import (
	"context"
	"errors"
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
	file, userLog    string
	limit, scanLimit int
	// since, if set, names the job at which the listing ends.
	since    *selection
	forwards bool
}

func declareHistory(c *call, flags *flagSet) action {
	h := &history{call: c, limit: -1, scanLimit: -1}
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
	flags.text("userlog", "FILE", "read the jobs from a job event log, finished or not", &h.userLog)
	flags.count("scan|limit", "look at no more than N jobs", &h.scanLimit)
	flags.on("since", "JOB|EXPR", "only jobs that finished after this one, or after the last of which this is true", func(operands []string) (err error) {
		h.since, err = parseSince(operands[0])
		return err
	})
	h.declare(c, flags)
	return h.run
}

func (h *history) run(ctx context.Context, words []string) error {
	if err := h.add(words...); err != nil {
		return err
	}
	if h.since != nil && h.forwards {
		return errors.New("-forwards cannot be combined with -since")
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
	if h.file+h.userLog != "" {
		all, err := h.readFile()
		if err == nil {
			all, err = h.untilMark(all)
		}
		if err != nil {
			return nil, err
		}
		return having(first(matching(all, ""), h.scanLimit), h.expression())
	}
	if h.scanLimit < 0 {
		return h.fromPool(ctx, h.selection)
	}
	all, err := h.fromPool(ctx, selection{})
	if err != nil {
		return nil, err
	}
	return having(first(all, h.scanLimit), h.expression())
}

func (h *history) fromPool(ctx context.Context, s selection) (ads, error) {
	if err := h.connect(); err != nil {
		return nil, err
	}
	filter := sdk.JobFilter{States: []events.JobState{events.Completed, events.Removed}, NewestFirst: !h.forwards}
	if h.since != nil {
		return h.afterMark(ctx, s, filter)
	}
	return h.jobAds(ctx, &s, filter), nil
}

func (h *history) readFile() ([]*ad, error) {
	if h.file == "" {
		return h.readUserLog(h.userLog)
	} else if h.userLog != "" {
		return nil, errors.New("-file does not go with -userlog")
	}
	all, err := readAds(h.file, h.now)
	if !h.forwards {
		slices.Reverse(all)
	}
	return all, err
}
