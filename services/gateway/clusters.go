package gateway

import (
	"context"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

func (g *gateway) clusterRoutes() []route {
	return []route{
		lists(operation{pattern: "GET /v1/clusters", id: "list-clusters", summary: "List live clusters", who: readers}, g.listClusters),
		answers(operation{
			pattern: "GET /v1/clusters/{id}", id: "get-cluster", summary: "Count a cluster's jobs, or wait for it",
			who: readers, waits: true,
		}, g.getCluster),
	}
}

type listClustersInput struct {
	Owner events.UserName `query:"owner"`
	pageInput
	atInput
}

func (g *gateway) listClusters(c *call, in *listClustersInput, p *page[api.Cluster]) error {
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return err
	}
	var last events.ClusterID
	if p.after != "" {
		after, err := events.ParseTarget(p.after)
		if last = after.Cluster; err != nil {
			return errCursor()
		}
	}
	for more := true; more; {
		var window []api.Cluster
		more = false
		m.view(func(state *projection.State) {
			visited := 0
			for cluster := range state.Clusters(last + 1) {
				if visited++; visited > windowWanted {
					more = true
					break
				}
				if last = cluster.ID; in.Owner == "" || in.Owner == cluster.Owner {
					window = append(window, view.Cluster(&cluster.Tally, false))
				}
			}
		})
		for i := range window {
			if !p.add(strconv.FormatInt(int64(window[i].ID), 10), &window[i]) {
				return nil
			}
		}
	}
	return nil
}

type getClusterInput struct {
	ID    events.ClusterID `path:"id"`
	Wait  span             `query:"wait" doc:"Wait for up to this long, such as 30s."`
	Until milestone        `query:"until" doc:"What ends the wait: done (the default), change, or settled, when no job is idle or running."`
	atInput
}

type milestone string

const (
	untilDone    milestone = "done"
	untilChange  milestone = "change"
	untilSettled milestone = "settled"
)

func (m *milestone) UnmarshalText(text []byte) (err error) {
	*m, err = oneOf(text, untilDone, untilChange, untilSettled)
	return err
}

func (m milestone) reached(first, now *api.Cluster) bool {
	return now.Done || m == untilChange && *now != *first || m == untilSettled && now.Idle+now.Running == 0
}

func (g *gateway) getCluster(c *call, in *getClusterInput) (api.Cluster, error) {
	if in.Wait > 0 && in.At != nil {
		return api.Cluster{}, invalid("wait", "the past does not change, so it cannot go with at")
	}
	m, err := g.at(c.ctx, in.atInput)
	if err != nil {
		return api.Cluster{}, err
	}
	woken, stop := g.clusters.watch(in.ID)
	defer stop()
	timeout := time.After(time.Duration(in.Wait))
	first, err := g.cluster(c.ctx, m, in.ID)
	now := first
	for err == nil && !in.Until.reached(&first, &now) {
		select {
		case <-woken:
			now, err = g.cluster(c.ctx, m, in.ID)
		case <-timeout:
			return now, nil
		case <-c.ctx.Done():
			err = c.ctx.Err()
		}
	}
	if err == nil && now.Done && m.past == nil {
		g.awaitLog(c, in.ID)
	}
	return now, err
}

// cluster returns a cluster, live or done, or a 404.
func (g *gateway) cluster(ctx context.Context, m moment, id events.ClusterID) (api.Cluster, error) {
	tally, done, err := g.tally(ctx, m, id)
	return view.Cluster(&tally, done), err
}

func (g *gateway) tally(ctx context.Context, m moment, id events.ClusterID) (tally projection.Tally, done bool, err error) {
	var live bool
	known, err := g.lookUp(ctx, m, id, func(state *projection.State) {
		if cluster := state.Cluster(id); cluster != nil {
			tally, live = cluster.Tally, true
		}
	})
	if known && !live {
		tally, done, err = g.history.Cluster(ctx, id)
	}
	if err == nil && !live && !done {
		err = refuse(http.StatusNotFound, "there is no cluster %d", id)
	}
	return tally, done, err
}

// clustersOf yields the clusters that a commit is about.
func clustersOf(applied *replica.Applied) iter.Seq[events.ClusterID] {
	return func(yield func(events.ClusterID) bool) {
		var last events.ClusterID
		for i := range applied.Events {
			if about, ok := applied.Events[i].Data.(events.AboutJobs); ok && about.Jobs().Job.Cluster != last {
				if last = about.Jobs().Job.Cluster; !yield(last) {
					return
				}
			}
		}
	}
}
