package condor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/sdk"
)

// parseSince reads the operand of -since: a job, a cluster or an expression.
func parseSince(text string) (*selection, error) {
	var mark selection
	if isID(text) {
		return &mark, mark.add(text)
	}
	t, err := parseTerm(text)
	if err == nil {
		mark.constraints = constraints{t.expr.String()}
	}
	return &mark, err
}

func byEnd(a, b api.Job) int { return cmp.Or(a.FinishedAt.Compare(b.FinishedAt), a.ID.Compare(b.ID)) }

// afterMark returns the selected jobs that finished after the last of those that -since names, the latest first.
func (h *history) afterMark(ctx context.Context, s selection, finished sdk.JobFilter) (ads, error) {
	var mark api.Job
	for job, err := range h.jobs(ctx, h.since, finished) {
		if err != nil {
			return nil, err
		}
		if byEnd(job, mark) > 0 {
			mark = job
		}
	}
	s.constraints = append(constraints{fmt.Sprintf("EnteredCurrentStatus >= %d", mark.FinishedAt.Unix())}, s.constraints...)
	jobs, err := sdk.Collect(h.jobs(ctx, &s, finished, sdk.WithAd()))
	slices.SortFunc(jobs, func(a, b api.Job) int { return byEnd(b, a) })
	var later []*ad
	for i := 0; i < len(jobs) && byEnd(jobs[i], mark) > 0; i++ {
		later = append(later, h.adOf(&jobs[i]))
	}
	return matching(later, ""), err
}

// untilMark returns the ads of a file that come before the first that -since names.
func (h *history) untilMark(all []*ad) ([]*ad, error) {
	if h.since == nil {
		return all, nil
	}
	err := each(first(matching(all, h.since.expression()), 1), func(mark *ad) { all = all[:slices.Index(all, mark)] })
	return all, err
}
