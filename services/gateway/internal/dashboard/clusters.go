package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"strconv"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard/overview"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/joblist"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// clusterWindow is how many clusters are read under one hold of the replica's lock.
const clusterWindow = 512

type clustersInput struct {
	Owner  events.UserName `query:"owner"`
	Queued bool            `query:"queued" doc:"Leave out the clusters that are done."`
	routing.ListInput
}

// clusterRow is a cluster, with a name even if it has no batch name.
type clusterRow struct {
	api.Cluster
	Name         string     `json:"name"`
	RunsWorkflow bool       `json:"runs_workflow,omitempty"`
	Nodes        nodeCounts `json:"nodes,omitzero"`
}

// nodeCounts is what a workflow last told of its nodes.
type nodeCounts struct {
	Total  int `json:"total"`
	Done   int `json:"done"`
	Failed int `json:"failed"`
}

func nodeCountsOf(workflow *events.JobSpec) nodeCounts {
	count := func(attribute string) int {
		n, _ := strconv.Atoi(string(workflow.Attributes[attribute])) // It is absent until the workflow has run.
		return n
	}
	return nodeCounts{count("DAG_NodesTotal"), count("DAG_NodesDone"), count("DAG_NodesFailed")}
}

// listClusters lists live and finished clusters as one, newest first.
func (s *Service) listClusters(c *routing.Call, in *clustersInput, p *routing.Page[clusterRow]) error {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return err
	}
	var from events.ClusterID
	if m.View(func(state *projection.State) { from = state.LastCluster }); p.After != "" {
		after, err := events.ParseTarget(p.After)
		if from = min(from, after.Cluster-1); err != nil {
			return routing.ErrCursor()
		}
	}
	// Each source is asked again only once its answer is used, so neither is searched twice.
	live, finished := from+1, from+1
	for ; from > 0; from-- {
		if live > from {
			live = liveFrom(m, in.Owner, from)
		}
		if finished > from {
			if finished, err = s.finishedFrom(c.Ctx, in, from); err != nil {
				return err
			}
		}
		if from = max(live, finished); from == 0 {
			break
		}
		row, err := s.clusterRow(c.Ctx, m, from)
		if err != nil || !p.Add(from.Target().String(), &row) {
			return err
		}
	}
	return nil
}

// liveFrom returns an owner's newest live cluster up to one, or 0.
func liveFrom(m pool.Moment, owner events.UserName, from events.ClusterID) (found events.ClusterID) {
	for from > 0 && found == 0 {
		m.View(func(state *projection.State) {
			for visited := 0; visited < clusterWindow && from > 0 && found == 0; visited++ {
				var next events.ClusterID
				for j := range state.JobsDown(from.Target().Last()) {
					if next = j.ID.Cluster - 1; owner == "" || owner == j.Origin.Owner {
						found = j.ID.Cluster
					}
					break
				}
				from = next
			}
		})
	}
	return found
}

// finishedFrom is liveFrom for the clusters that have a finished job.
func (s *Service) finishedFrom(ctx context.Context, in *clustersInput, from events.ClusterID) (events.ClusterID, error) {
	if in.Queued {
		return 0, nil
	}
	records, err := s.pool.Finished(ctx, history.Query{Last: events.JobID{Cluster: from, Proc: math.MaxInt32}, Owner: in.Owner, Descending: true, Limit: 1})
	if len(records) == 0 {
		return 0, err
	}
	return records[0].ID.Cluster, nil
}

func (s *Service) clusterRow(ctx context.Context, m pool.Moment, id events.ClusterID) (clusterRow, error) {
	tally, done, err := s.pool.Tally(ctx, m, id)
	if err != nil {
		return clusterRow{}, err
	}
	first, err := s.pool.Record(ctx, m, events.JobID{Cluster: id})
	if err != nil {
		return clusterRow{}, err
	}
	spec := first.Spec.Get()
	row := clusterRow{view.Cluster(&tally, done), fmt.Sprintf("%.200s", cmp.Or(spec.BatchName, path.Base(spec.Executable))), spec.RunsWorkflow(), nodeCountsOf(spec)}
	row.BatchName = ""
	return row, nil
}

type clusterInput struct {
	ID events.ClusterID `query:"id"`
	pool.AtInput
}

func (s *Service) cluster(c *routing.Call, in *clusterInput) (clusterRow, error) {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return clusterRow{}, err
	}
	return s.clusterRow(c.Ctx, m, in.ID)
}

func (s *Service) workflow(c *routing.Call, in *clusterInput) (*overview.Workflow, error) {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return nil, err
	}
	own, err := s.pool.Record(c.Ctx, m, events.JobID{Cluster: in.ID})
	if err != nil {
		return nil, err
	}
	w := overview.NewWorkflow(&own)
	if len(w.Nodes) > 0 {
		err = joblist.Each(c.Ctx, s.pool, m, joblist.NodesOf(own.Origin), func(r *projection.Record) error {
			w.Add(r)
			return nil
		})
	}
	w.Settle()
	return w, err
}
