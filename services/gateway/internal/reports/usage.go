package reports

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	usualSpan    = 30 * 24 * time.Hour
	mostClusters = 50
)

type usageInput struct {
	Owner events.UserName `query:"owner" doc:"The default is the caller."`
	Since pool.Point      `query:"since" doc:"Leave out the jobs that finished before this time. The default is 30 days ago."`
	pool.AtInput
}

func (s *Service) usage(c *routing.Call, in *usageInput) (*api.OwnerUsage, error) {
	if in.Since.Given && !in.Since.IsTime() {
		return nil, problem.Invalid("since", `it is not a time such as 2026-12-01 or "7d ago"`)
	}
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return nil, err
	}
	usage := &api.OwnerUsage{Owner: cmp.Or(in.Owner, c.Caller.Name), Since: m.Now.Add(-usualSpan).UTC(), Largest: []api.ClusterUsage{}}
	if in.Since.Given {
		usage.Since = in.Since.Time.UTC()
	}
	rows := map[events.ClusterID]int{}
	selection := joblist.Selection{Owner: usage.Owner, Constraints: []*classad.Expr{joblist.CurrentSince(usage.Since)}}
	err = joblist.Each(c.Ctx, s.pool, m, selection, func(r *projection.Record) error {
		id, spec, past := cmp.Or(r.Origin.Workflow, r.ID.Cluster), r.Spec.Get(), r.History()
		if spec.RunsWorkflow() {
			return nil
		}
		if _, known := rows[id]; !known {
			rows[id], usage.Largest = len(usage.Largest), append(usage.Largest, api.ClusterUsage{ID: id, Name: nameOf(r)})
		}
		row := &usage.Largest[rows[id]]
		addUp(&usage.Totals, r, m.Now)
		addUp(&row.Totals, r, m.Now)
		row.RequestMemory, row.PeakMemory = max(row.RequestMemory, askedOf(spec, &past).Memory), max(row.PeakMemory, past.Usage.PeakMemory)
		if past.Live != nil {
			row.PeakMemory = max(row.PeakMemory, past.Live.PeakMemory)
		}
		return nil
	})
	slices.SortFunc(usage.Largest, func(a, b api.ClusterUsage) int {
		return cmp.Or(cmp.Compare(b.CoreHours, a.CoreHours), cmp.Compare(b.ID, a.ID))
	})
	usage.Clusters, usage.Largest = len(rows), usage.Largest[:min(len(rows), mostClusters)]
	return usage, err
}
