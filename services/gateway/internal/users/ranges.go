package users

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

func (s *Service) listRanges(c *routing.Call, in *joblist.Filter, p *routing.Page[events.JobRange]) error {
	if in.Ad || in.Descending() {
		return problem.Invalid("order", "ranges are in rising order, and have no ad: ask /v1/jobs")
	}
	jobs, err := joblist.New(c.Ctx, s.pool, in, p.After)
	if err != nil {
		return err
	}
	// growing has the range that further jobs may extend. It is added before the page's cursor can pass it.
	var growing []events.JobRange
	flush := func(keep int) bool {
		for ; len(growing) > keep; growing = growing[1:] {
			if !p.Add(growing[0].Target().Last().String(), &growing[0]) {
				return false
			}
		}
		return true
	}
	err = jobs.Rows(c.Ctx,
		func(_ events.JobID, r *projection.Record) bool {
			growing = events.AppendRange(growing, r.Range())
			return flush(1)
		},
		func(id events.JobID) bool { return flush(0) && p.Pass(id) })
	flush(0)
	return err
}
