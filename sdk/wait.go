package sdk

import (
	"context"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

const longPoll = 30 * time.Second

// Wait returns once every job of a cluster has finished, in whatever way. A
// held job has not finished.
func (c *Client) Wait(ctx context.Context, id events.ClusterID) (api.Cluster, error) {
	request := get(clusterPath(id), nil)
	trouble := outage{client: c, endless: true}
	for {
		var cluster api.Cluster
		if err := c.http.JSON(ctx, request, &cluster); err != nil {
			if err = trouble.endure(ctx, err); err != nil {
				return cluster, err
			}
			continue
		}
		if cluster.Done {
			return cluster, nil
		}
		// The first call does not wait, to show that there is a pool to wait for.
		trouble.over()
		request.Wait = longPoll
		request.Query.Set("wait", longPoll.String())
	}
}

// WaitJob returns once a job has completed or been removed. A held job has not.
func (c *Client) WaitJob(ctx context.Context, id events.JobID) (api.Job, error) {
	seq, err := c.Seq(ctx)
	if err != nil {
		return api.Job{}, err
	}
	job, err := c.Job(ctx, id)
	if err != nil || job.State.Finished() {
		return job, err
	}
	ends := EventFilter{After: seq, Job: id.Target(), Types: []events.Type{events.TypeJobCompleted, events.TypeJobRemoved}}
	for _, err = range c.Follow(ctx, ends) {
		break
	}
	// The server that is asked now may be down, or behind the one that told of the end.
	trouble := outage{client: c, endless: true, worked: true}
	for err == nil {
		if job, err = c.Job(ctx, id); err == nil && job.State.Finished() {
			return job, nil
		}
		err = trouble.endure(ctx, orBrokenOff(c, err))
	}
	return job, err
}
