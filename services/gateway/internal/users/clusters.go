package users

import (
	"context"
	"strconv"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// clusterWindow is how many clusters are read under one hold of the replica's lock.
const clusterWindow = 512

func (s *Service) clusterRoutes() []routing.Route {
	return []routing.Route{
		routing.Lists(routing.Operation{Pattern: "GET /v1/clusters", ID: "list-clusters", Summary: "List live clusters", Who: routing.Readers}, s.listClusters),
		routing.Answers(routing.Operation{
			Pattern: "GET /v1/clusters/{id}", ID: "get-cluster", Summary: "Count a cluster's jobs, or wait for it",
			Who: routing.Readers, Waits: true,
		}, s.getCluster),
	}
}

type listClustersInput struct {
	Owner events.UserName `query:"owner"`
	routing.PageInput
	pool.AtInput
}

func (s *Service) listClusters(c *routing.Call, in *listClustersInput, p *routing.Page[api.Cluster]) error {
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return err
	}
	var last events.ClusterID
	if p.After != "" {
		after, err := events.ParseTarget(p.After)
		if last = after.Cluster; err != nil {
			return routing.ErrCursor()
		}
	}
	for more := true; more; {
		var window []api.Cluster
		more = false
		m.View(func(state *projection.State) {
			visited := 0
			for cluster := range state.Clusters(last + 1) {
				if visited++; visited > clusterWindow {
					more = true
					break
				}
				if last = cluster.ID; in.Owner == "" || in.Owner == cluster.Owner {
					window = append(window, view.Cluster(new(cluster.Tally()), false))
				}
			}
		})
		for i := range window {
			if !p.Add(strconv.FormatInt(int64(window[i].ID), 10), &window[i]) {
				return nil
			}
		}
	}
	return nil
}

type getClusterInput struct {
	ID    events.ClusterID        `path:"id"`
	Wait  routing.Span            `query:"wait" doc:"Wait for up to this long, such as 30s."`
	Until routing.Text[milestone] `query:"until" doc:"What ends the wait: done (the default), change, or settled, when no job is idle or running."`
	pool.AtInput
}

type milestone string

const (
	untilDone    milestone = "done"
	untilChange  milestone = "change"
	untilSettled milestone = "settled"
)

func (m *milestone) UnmarshalText(text []byte) (err error) {
	*m, err = routing.OneOf(text, untilDone, untilChange, untilSettled)
	return err
}

func (m milestone) reached(first, now *api.Cluster) bool {
	return now.Done || m == untilChange && *now != *first || m == untilSettled && now.Idle+now.Running == 0
}

func (s *Service) getCluster(c *routing.Call, in *getClusterInput) (api.Cluster, error) {
	if in.Wait.Duration > 0 && in.At.Given {
		return api.Cluster{}, problem.Invalid("wait", "the past does not change, so it cannot go with at")
	}
	m, err := s.pool.At(c.Ctx, in.AtInput)
	if err != nil {
		return api.Cluster{}, err
	}
	woken, stop := s.pool.Clusters.Watch(in.ID)
	defer stop()
	timeout := time.After(in.Wait.Duration)
	first, err := s.cluster(c.Ctx, m, in.ID)
	now := first
	for err == nil && !in.Until.Value.reached(&first, &now) {
		select {
		case <-woken:
			now, err = s.cluster(c.Ctx, m, in.ID)
		case <-timeout:
			return now, nil
		case <-c.Ctx.Done():
			err = c.Ctx.Err()
		}
	}
	if err == nil && now.Done && m.Past == nil {
		s.jobLogs.Await(c, in.ID)
	}
	return now, err
}

// cluster returns a cluster, live or done, or a 404.
func (s *Service) cluster(ctx context.Context, m pool.Moment, id events.ClusterID) (api.Cluster, error) {
	tally, done, err := s.pool.Tally(ctx, m, id)
	return view.Cluster(&tally, done), err
}
