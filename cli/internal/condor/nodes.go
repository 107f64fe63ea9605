package condor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// isWorkflow says that the job is a workflow's own.
func (a *ad) isWorkflow() bool { return a.value("DAG_NodesTotal").Kind() == classad.KindInt }

// withNodes adds the jobs of the workflows among some jobs that were asked for by id.
func (q *queue) withNodes(ctx context.Context, jobs ads) ads {
	return func(yield func(*ad, error) bool) {
		seen := map[events.JobID]bool{}
		for lists := []ads{jobs}; len(lists) > 0; lists = lists[1:] {
			for a, err := range lists[0] {
				if err == nil && seen[a.jobID()] {
					continue
				}
				if !yield(a, err) || err != nil {
					return
				}
				if seen[a.jobID()] = true; a.isWorkflow() {
					its := fmt.Sprintf("%s =?= %d", events.WorkflowAttribute, a.jobID().Cluster)
					nodes := &selection{owners: []events.UserName{userName(a.text("Owner"))}, constraints: append(constraints{its}, q.constraints...)}
					lists = append(lists, q.jobAds(ctx, nodes, sdk.JobFilter{Queued: true}))
				}
			}
		}
	}
}

// asTree is -dag: it puts each workflow's jobs under its own, and shows their nodes in place of their owner.
func (s *style) asTree(jobs ads) (ads, error) {
	all, err := sdk.Collect(jobs)
	if err != nil {
		return nil, err
	}
	listed, children := map[events.ClusterID]bool{}, map[events.ClusterID][]*ad{}
	slices.SortStableFunc(all, func(a, b *ad) int { return a.jobID().Compare(b.jobID()) })
	for _, a := range all {
		// A workflow is older than its nodes, whatever a job says of itself.
		parent := events.ClusterID(a.integer(events.WorkflowAttribute))
		if !listed[parent] || parent >= a.jobID().Cluster {
			parent = 0
		}
		listed[a.jobID().Cluster], children[parent] = true, append(children[parent], a)
	}
	labels := map[*ad]string{}
	var ordered []*ad
	var visit func(events.ClusterID, int)
	visit = func(parent events.ClusterID, depth int) {
		some := children[parent]
		delete(children, parent)
		for _, a := range some {
			if labels[a] = a.cell("Owner"); a.cell("DAGNodeName") != "" {
				labels[a] = strings.Repeat(" ", max(depth, 1)) + "|-" + a.cell("DAGNodeName")
			}
			ordered = append(ordered, a)
			visit(a.jobID().Cluster, depth+1)
		}
	}
	visit(0, 0)
	s.ownerHeading, s.owner = "OWNER/NODENAME", func(a *ad) string { return labels[a] }
	s.ownerWidth = widest(ordered, 17, s.owner)
	return matching(ordered, ""), nil
}
